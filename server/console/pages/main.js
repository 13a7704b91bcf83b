// The router: renders the page that the URL fragment names, for the selected map.
import { renderFleetPage } from "./fleet.js";
import { renderLiftsPage } from "./lifts.js";
import { renderMapPage } from "./map.js";
import { renderPanelsPage } from "./panels.js";
import { createElement, createEventHandler, listAllPages } from "./components.js";
import { renderQueryPage } from "./query.js";
import { renderToursPage } from "./tours.js";
import { renderVersionsPage } from "./versions.js";

const pages = {
  "#map": renderMapPage,
  "#tours": renderToursPage,
  "#versions": renderVersionsPage,
  "#fleet": renderFleetPage,
  "#try": renderQueryPage,
  "#panels": renderPanelsPage,
  "#lifts": renderLiftsPage,
};
const mapSelector = document.getElementById("maps");

// Each render gets a new root element, so that a slow one cannot overwrite a later page.
async function renderCurrentPage() {
  const route = Object.hasOwn(pages, location.hash) ? location.hash : "#map";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === route ? "page" : null;
  const root = createElement("div");
  document.querySelector("main").replaceChildren(root);
  const names = (await listAllPages("ListMaps", "maps")).map((map) => map.name);
  mapSelector.replaceChildren(...names.map((name) => new Option(name, name, false, name === mapSelector.value)));
  await pages[route](root, mapSelector.value, renderCurrentPage);
}

window.onhashchange = mapSelector.onchange = createEventHandler(renderCurrentPage);
createEventHandler(renderCurrentPage)();
