// The lifts page: shows leases and queues, and edits banks.
import { createBankEditor } from "./bank_editor.js";
import {
  callFleetService,
  callMapService,
  createButton,
  createElement,
  createField,
  createForm,
  createNote,
  createTable,
  formatEnumValue,
  formatTimestamp,
  showError,
} from "./components.js";

const LEASE_POLL_INTERVAL_MS = 2000;

function createLeaseTable(map, { leases, queue }, update) {
  const release = async ({ car, lift, robot }) => {
    if (!confirm(`Has ${robot} left the car? Other robots will enter it.`)) return;
    await callFleetService("ClearLease", { map, lift: car || lift });
    await update();
  };
  const formatRow = (lease) => [
    lease.lift,
    lease.car,
    lease.robot,
    lease.overdue
      ? createElement("strong", {}, "overdue: check the car")
      : formatEnumValue(lease.state, "LEASE_STATE_"),
    `${lease.from_level || "?"} to ${lease.to_level || "?"}`,
    formatTimestamp(lease.state_time ?? lease.update_time),
    lease.state === "LEASE_STATE_INSIDE" ? createButton("Release", () => release(lease)) : "",
  ];
  const headings = ["Bank", "Car", "Robot", "State", "Ride", "Since", ""];
  return createTable(headings, [...leases, ...queue].map(formatRow), "No robot holds or awaits a lift.");
}

// Returns a section that shows the leases of `map` for as long as it is in the document.
async function createLeaseSection(map) {
  const section = createElement("section");
  let shownJson;
  const update = async () => {
    const response = await callFleetService("ListLeases", { map });
    // An unchanged table is kept, so that its buttons keep the focus.
    const json = JSON.stringify(response, (key, value) => (key === "update_time" ? undefined : value));
    if (json !== shownJson) section.replaceChildren(createLeaseTable(map, response, update));
    shownJson = json;
  };
  const poll = async () => {
    if (!section.isConnected) return;
    await update().catch(showError);
    setTimeout(poll, LEASE_POLL_INTERVAL_MS);
  };
  // The role mapper may see banks, but not leases.
  await update().then(
    () => setTimeout(poll, LEASE_POLL_INTERVAL_MS),
    (error) => section.append(createNote(error.message)),
  );
  return section;
}

export async function renderLiftsPage(root, map, refresh) {
  if (!map) return root.append(createNote("Lifts are stored in a map, and there is none yet."));
  const [{ lifts, version_id }, { levels }, leaseSection] = await Promise.all([
    callMapService("ListLifts", { map, resolve: true }),
    callMapService("GetMap", { map }),
    createLeaseSection(map),
  ]);
  const pane = createElement("section");
  const saveBank = (lift, options) =>
    callMapService("PutLift", { map, lift, replace_all: true, base_version_id: version_id, ...options }).then(refresh);
  const showEditor = async (bank) => {
    pane.replaceChildren(createBankEditor(structuredClone(bank), levels, saveBank));
    pane.querySelector("h2").focus();
  };
  const nameInput = createElement("input", { required: true });
  const addBank = () => {
    const name = nameInput.value.trim();
    const newBank = { name, stops: [], cars: [{ name, levels: [], doors: [] }], hall_stations: [], heights: [] };
    return showEditor(lifts.find((bank) => bank.name === name) ?? newBank);
  };
  const listCars = (bank, isSelected) => bank.cars.flatMap((car) => (isSelected(car) ? [car.name] : [])).join(", ");
  const formatRow = (bank) => [
    createButton(bank.name, () => showEditor(bank)),
    listCars(bank, () => true),
    listCars(bank, (car) => car.has_network),
    listCars(bank, (car) => car.confirmed_labels.length),
    bank.stops.map((stop) => stop.level).join(" ") || "any",
  ];
  const headings = ["Bank", "Cars", "With a network", "With a confirmed panel", "Levels"];
  root.append(
    createElement("h2", {}, "Leases"),
    leaseSection,
    createElement("h2", {}, "Banks"),
    createTable(headings, lifts.map(formatRow), "No bank is stored yet."),
    createForm("Add bank", addBank, createField("Bank name", nameInput)),
    pane,
  );
}
