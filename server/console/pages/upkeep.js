// The map page's upkeep section: where robots fail to localize, the frames that they offered, and the map's settings.
import {
  callMapService,
  createButton,
  createElement,
  createEventHandler,
  createField,
  createNote,
  createTable,
  createViewFigure,
  formatEnumValue,
  formatPercent,
  formatPlacePath,
  formatTimestamp,
} from "./components.js";

const ROW_PAGE_SIZE = 50;
const formatShare = (localizedCount, frameCount) => `${formatPercent(localizedCount / frameCount)} of ${frameCount}`;

function createSettings(map, settings, refresh) {
  const createCheckbox = (text, field, confirmation) => {
    const input = createElement("input", { type: "checkbox", checked: settings[field] });
    input.onchange = createEventHandler(async () => {
      const value = input.checked;
      input.checked = !value;
      if (value === confirmation.value && !confirm(confirmation.text)) return;
      await callMapService("UpdateMapSettings", { map, settings: { [field]: value } }).then(refresh);
    });
    return createField(text, input);
  };
  return createElement(
    "div",
    { className: "row" },
    createCheckbox("Mask people in new images", "mask_people", {
      value: false,
      text: "Store the people in new images as they are?",
    }),
    createCheckbox("Collect robots' frames from weak places", "collect_frames", {
      value: true,
      text: "Keep frames from the robots' cameras in this map's draft?",
    }),
  );
}

function createPlaceTable(map, places) {
  const table = createElement("div");
  const gallery = createElement("div", { className: "gallery" });
  const showFrames = async (place) => {
    const caption = formatPlacePath(place.level, place.place);
    const createFigure = (id) => createViewFigure(map, id, caption);
    gallery.replaceChildren(...(await Promise.all(place.offered_view_ids.map(createFigure))));
  };
  const formatRow = (place) => {
    const condition = formatEnumValue(place.condition, "PLACE_CONDITION_");
    const frameCount = place.offered_view_ids.length;
    return [
      formatPlacePath(place.level, place.place),
      createElement(["changed", "weak"].includes(condition) ? "strong" : "span", {}, condition),
      createElement(
        "span",
        {},
        createElement("meter", {
          value: place.recent_localized_count / place.recent_frame_count,
          low: 0.7,
          optimum: 1,
        }),
        ` ${formatShare(place.recent_localized_count, place.recent_frame_count)}`,
      ),
      formatShare(place.localized_count, place.frame_count),
      formatTimestamp(place.last_frame_time),
      frameCount ? createButton(`Show ${frameCount}`, () => showFrames(place)) : "",
    ];
  };
  const renderTable = async (count) =>
    table.replaceChildren(
      createTable(
        ["Place", "Condition", "Localized lately", "In all", "Last frame", "Frames in draft"],
        places.slice(0, count).map(formatRow),
        "No robot has moved on this map yet.",
      ),
      places.length > count ? createButton(`More counts (${places.length - count})`, () => renderTable(2 * count)) : "",
    );
  renderTable(ROW_PAGE_SIZE);
  return [table, gallery];
}

// Only a mapper or an operator may read the report.
export async function createUpkeepSection(map, refresh) {
  const parts = await Promise.all(["GetUpkeepReport", "GetMapSettings"].map((name) => callMapService(name, { map }))).then(
    ([{ places, collection_fault }, settings]) => [
      createSettings(map, settings, refresh),
      collection_fault ? createNote(`No frames are collected: ${collection_fault}`) : "",
      ...createPlaceTable(
        map,
        places.filter((place) => place.recent_frame_count > 0),
      ),
    ],
    (error) => [createNote(error.message)],
  );
  return createElement("div", { id: "upkeep" }, createElement("h2", {}, "Upkeep"), parts);
}
