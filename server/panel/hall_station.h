// Labels the buttons of a hall station by their arrangement. The layout network learned from few real stations without
// arrows on their buttons, and is not confident enough of those.
#pragma once

#include "server/panel/reading.h"

namespace bellhop::panel {

// If `readings` are one or two buttons with arrows on them, above or below them, or nowhere, labels them: of a vertical
// pair, the upper is "up", and a blank single button gets kEitherDirectionLabel.
void LabelHallStation(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings);

// Sets any_direction on a hall station's only button, and gives it the label "up" if it has no arrow. A button with an
// arrow counts as the only one if an image of `image_size` would show its partner.
void MarkSingleHallButton(cv::Size image_size, std::vector<ButtonReading>& readings);

}  // namespace bellhop::panel
