// Decides what kind of panel each button belongs to.
#pragma once

#include "server/panel/reading.h"

namespace bellhop::panel {

// Groups the labeled `readings` into panels by distance, so that an intercom beside a hall station is judged alone, and
// sets each one's panel_kind. Returns the kind of the largest lift panel or, without one, of the largest group.
v1::PanelKind ClassifyPanelKinds(std::vector<ButtonReading>& readings);

}  // namespace bellhop::panel
