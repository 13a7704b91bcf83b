// The map page: the places and views of one level, the map check, and the soft deletions.
import {
  callMapService,
  createButton,
  createColumns,
  createElement,
  createField,
  createForm,
  createNote,
  createTable,
  createViewFigure,
  formatEnumValue,
  formatPlacePath,
  formatTimestamp,
  listAllPages,
} from "./components.js";
import { createUpkeepSection } from "./upkeep.js";

const VIEW_PAGE_SIZE = 12;
const PLACE_PAGE_SIZE = 100;
const formatPlaceKey = (key) => formatPlacePath(key.level, key.name);
let selectedLevel; // Module state, because the page is rendered again after each edit.

async function showPlace(pane, map, place, places, refresh) {
  const editPlace = (method, request) => callMapService(method, { map, place: place.key, ...request }).then(refresh);
  const level = createElement("input", { value: place.key.level, size: 6 });
  const name = createElement("input", { value: place.key.name, required: true });
  const otherPlaces = places.filter((other) => other !== place && other.key.level === place.key.level);
  const into = createElement(
    "select",
    { required: true },
    otherPlaces.map((other) => new Option(other.key.name)),
  );
  const gallery = createElement("div", { className: "gallery" });
  const createFigure = ({ id, name }) =>
    createViewFigure(
      map,
      id,
      createElement("div", {}, name),
      createButton("Delete view", () => callMapService("DeleteView", { map, view_id: id }).then(refresh)),
    );
  let page_token;
  const loadNextPage = async () => {
    moreButton.hidden = true;
    const page = await callMapService("ListViews", { map, place: place.key, page_size: VIEW_PAGE_SIZE, page_token });
    gallery.append(...(await Promise.all(page.views.map(createFigure))));
    page_token = page.next_page_token;
    moreButton.hidden = !page_token;
  };
  const moreButton = createButton("More views", loadNextPage);
  const mergePlace = async () => {
    const { key } = otherPlaces[into.selectedIndex];
    if (confirm(`Merge ${formatPlaceKey(place.key)} into ${formatPlaceKey(key)}? A rollback undoes it.`))
      await editPlace("MergePlaces", { into: key });
  };
  const heading = createElement("h2", { tabIndex: -1 }, formatPlaceKey(place.key));
  pane.replaceChildren(
    heading,
    createForm(
      "Rename",
      () => editPlace("RenamePlace", { new_key: { level: level.value.trim(), name: name.value.trim() } }),
      createField("Level", level),
      createField("Name", name),
    ),
    otherPlaces.length ? createForm("Merge", mergePlace, createField("Into", into)) : "",
    createElement(
      "div",
      { className: "row" },
      createButton("Delete place", () => editPlace("DeletePlace")),
    ),
    gallery,
    moreButton,
  );
  heading.focus();
  await loadNextPage();
}

const formatTotals = ({ tested, right, confused }) =>
  `${right} of ${tested} views were found again, and ${confused} taken for another place.`;

function createVerdict({ verdict, totals, actions, before_draft, after_draft }) {
  const lines = [`Verdict: ${formatEnumValue(verdict, "VERDICT_")}. ${formatTotals(totals)}`];
  if (before_draft) {
    lines.push(`The live map's views without the draft: ${formatTotals(before_draft)}`);
    lines.push(`The live map's views with the draft: ${formatTotals(after_draft)}`);
  }
  const items = actions.map((action) => createElement("li", {}, action));
  return [...lines.map((line) => createElement("p", {}, line)), createElement("ol", {}, items)];
}

// `level` may be undefined, for all levels.
export async function showCheck(pane, map, level, draft = false) {
  const result = createElement("div", {}, createNote("Checking…"));
  const heading = createElement("h2", { tabIndex: -1 }, level ? `Check of level ${level}` : "Check");
  pane.replaceChildren(heading, result);
  heading.focus();
  const report = await callMapService("CheckMap", { map, level, draft }).finally(() => result.replaceChildren());
  const { places, confusions, poor_views } = report;
  result.append(
    ...createVerdict(report),
    createTable(
      ["Place", "Right", "Advice"],
      places.map((p) => [p.place.name, `${p.right} of ${p.tested}`, p.advice]),
      "There are no places.",
    ),
    createTable(
      ["Place", "Taken for", "Times"],
      confusions.map((c) => [c.place.name, formatPlaceKey(c.taken_for), c.count]),
      "No places are confused.",
    ),
    createTable(
      ["View", "Fault"],
      poor_views.map((view) => [view.name, view.fault]),
      "No view is blurred or blank.",
    ),
  );
}

// Only an operator may list deletions.
async function createDeletionsTable(refresh) {
  const formatRow = (deletion) => [
    deletion.map,
    deletion.what,
    deletion.who,
    formatTimestamp(deletion.delete_time),
    createButton("Undo", () => callMapService("Undelete", { deletion_id: deletion.id }).then(refresh)),
  ];
  return callMapService("ListDeletions").then(
    ({ deletions }) =>
      createTable(["Map", "What", "By", "When", ""], deletions.map(formatRow), "Nothing has been deleted."),
    (error) => createNote(error.message),
  );
}

function createPlaceBrowser(map, places, refresh) {
  const levels = [...new Set(places.map((place) => place.key.level))];
  const level = createElement(
    "select",
    { ariaLabel: "Level shown" },
    levels.map((name) => new Option(name || "(none)", name, false, name === selectedLevel)),
  );
  const search = createElement("input", { type: "search" });
  const list = createElement("div");
  const pane = createElement("section", {}, createNote("Choose a place to see its views."));
  const byKey = new Map(places.map((place) => [JSON.stringify(place.key), place]));
  const createPlaceButton = (key) =>
    createButton(key.level === level.value ? key.name : formatPlaceKey(key), () =>
      showPlace(pane, map, byKey.get(JSON.stringify(key)), places, refresh),
    );
  const formatRow = ({ key, view_count, links }) => [
    createPlaceButton(key),
    view_count,
    createElement("span", { className: "links" }, links.map(createPlaceButton)),
  ];
  const renderList = (count = PLACE_PAGE_SIZE) => {
    selectedLevel = level.value;
    const matches = places.filter(
      ({ key }) => key.level === level.value && key.name.toLowerCase().includes(search.value.toLowerCase()),
    );
    list.replaceChildren(
      createTable(
        ["Place", "Views", "Linked to"],
        matches.slice(0, count).map(formatRow),
        "No place on this level has such a name.",
      ),
      matches.length > count
        ? createButton(`More places (${matches.length - count})`, async () => renderList(2 * count))
        : "",
    );
  };
  level.onchange = search.oninput = () => renderList();
  renderList();
  const hasLevels = levels.some(Boolean);
  const check = createButton(hasLevels ? "Check this level" : "Check this map", () =>
    showCheck(pane, map, level.value),
  );
  return [
    createElement(
      "div",
      { className: "row" },
      hasLevels ? createField("Level shown", level) : "",
      createField("Find a place", search),
      check,
    ),
    createColumns(list, pane),
  ];
}

export async function renderMapPage(root, map, refresh) {
  const places = map ? await listAllPages("ListPlaces", "places", { map }) : [];
  const advice = map ? "This map has no places yet. Add some with" : "There is no map yet. Make one with";
  root.append(
    ...(places.length
      ? createPlaceBrowser(map, places, refresh)
      : [createNote(`${advice}: bellhop map import NAME photos/`)]),
  );
  if (map) root.append(await createUpkeepSection(map, refresh));
  root.append(createElement("h2", {}, "Deleted"), await createDeletionsTable(refresh));
}
