// The form that edits one bank (a resolved bellhop.v1.Lift). Its inputs write straight into the message.
import { createButton, createElement, createForm, createNote, createTable } from "./components.js";

const DEGREES_PER_RADIAN = 180 / Math.PI;

function createTextInput(label, record, key) {
  const oninput = ({ target }) => (record[key] = target.value.trim());
  return createElement("input", { ariaLabel: label, value: record[key] ?? "", oninput });
}

// An empty input unsets the field. It shows the field's value times `scale`.
function createNumberInput(label, record, key, scale = 1) {
  const value = record[key] === undefined ? "" : Number((record[key] * scale).toFixed(3));
  const oninput = ({ target }) => (record[key] = target.value === "" ? undefined : target.valueAsNumber / scale);
  return createElement("input", { type: "number", step: "any", ariaLabel: label, value, oninput });
}

const createCheckbox = (label, checked, setChecked) =>
  createElement("input", {
    type: "checkbox",
    ariaLabel: label,
    checked,
    onchange: ({ target }) => setChecked(target.checked),
  });

function createPoseInputs(subject, record) {
  record.pose ??= {};
  return [
    createNumberInput(`x of ${subject}`, record.pose, "x"),
    createNumberInput(`y of ${subject}`, record.pose, "y"),
    createNumberInput(`Yaw of ${subject}`, record.pose, "yaw_rad", DEGREES_PER_RADIAN),
  ];
}

// Returns `record` with a complete pose or none. A missing coordinate would otherwise be stored as 0.
function checkPose(record) {
  const valueCount = Object.values(record.pose).filter((value) => value !== undefined).length;
  if (valueCount % 3) throw new Error(`A pose on level ${record.level} is incomplete; enter x, y and yaw, or none.`);
  return { ...record, pose: valueCount ? record.pose : undefined };
}

export function createBankEditor(bank, mapLevels, saveBank) {
  const body = createElement("div");

  // Returns a table with one row for each of `records`, and the buttons that add and remove them.
  const createRecordTable = (noun, headings, records, createCells, createRecord) => {
    const editRecords = (edit) => async () => {
      edit();
      render();
      body.querySelector(`[data-noun="${CSS.escape(noun)}"]`)?.focus();
    };
    const rows = records.map((record, index) => [
      ...createCells(record, `${noun} ${index + 1}`),
      Object.assign(
        createButton("Remove", editRecords(() => records.splice(index, 1))),
        { ariaLabel: `Remove ${noun} ${index + 1}` },
      ),
    ]);
    const addButton = createButton(`Add ${noun}`, editRecords(() => records.push(createRecord())));
    addButton.dataset.noun = noun;
    return [
      createElement("div", { className: "scroll" }, rows.length ? createTable([...headings, ""], rows) : ""),
      createElement("div", { className: "row" }, addButton),
    ];
  };
  const findUnusedLevel = (records) =>
    [...bank.stops.map((stop) => stop.level), ...mapLevels].find((level) => !records.some((r) => r.level === level));

  const createStopCells = (stop, subject) => {
    const height = bank.heights.find(({ level }) => level === stop.level);
    const index = bank.stops.indexOf(stop);
    const moveDown = async () => {
      bank.stops.splice(index - 1, 0, ...bank.stops.splice(index, 1));
      render();
    };
    return [
      createTextInput(`Level of ${subject}`, stop, "level"),
      createTextInput(`Button of ${subject}`, stop, "button"),
      createNumberInput(`Height of ${subject}`, stop, "height_m"),
      height ? `${height.height_m.toFixed(2)} m above ${height.datum_level}, ${height.ride_count} rides` : "",
      index ? createButton("Move earlier", moveDown) : "",
    ];
  };
  const createCarCells = (car, subject) => [
    Object.assign(createTextInput(`Name of ${subject}`, car, "name"), { required: true }),
    createNumberInput(`Width of ${subject}`, car, "width_m"),
    createNumberInput(`Depth of ${subject}`, car, "depth_m"),
    createNumberInput(`Display height of ${subject}`, car, "display_height_m"),
    createCheckbox(`Network in ${subject}`, car.has_network, (checked) => (car.has_network = checked)),
    createElement("input", {
      ariaLabel: `Levels of ${subject}`,
      placeholder: "all",
      value: car.levels.join(", "),
      oninput: ({ target }) =>
        (car.levels = target.value
          .split(",")
          .map((level) => level.trim())
          .filter(Boolean)),
    }),
  ];
  const createDoorCells = (door, subject) => [
    createTextInput(`Level of ${subject}`, door, "level"),
    createCheckbox(`${subject} is at the rear`, door.side === "DOOR_SIDE_REAR", (checked) => {
      door.side = checked ? "DOOR_SIDE_REAR" : "DOOR_SIDE_FRONT";
    }),
    ...createPoseInputs(subject, door),
    createNumberInput(`Width of ${subject}`, door, "width_m"),
    createNumberInput(`Lantern height of ${subject}`, door, "lantern_height_m"),
  ];
  const createStationCells = (station, subject) => [
    createTextInput(`Level of ${subject}`, station, "level"),
    ...createPoseInputs(subject, station),
    createNumberInput(`Height of ${subject}`, station, "height_m"),
  ];
  // Lobbies often share one plan, so a new door or station starts as a copy of the last.
  const copyToNextLevel = (records) => ({ ...structuredClone(records.at(-1)), level: findUnusedLevel(records) });

  function render() {
    const poseHeadings = ["x (m)", "y (m)", "Yaw (°)"];
    body.replaceChildren(
      createElement("h3", {}, "Stops, from the bottom up"),
      ...createRecordTable(
        "stop",
        ["Level", "Button", "Entered height (m)", "Height in use", ""],
        bank.stops,
        createStopCells,
        () => ({ level: findUnusedLevel(bank.stops) }),
      ),
      createElement("h3", {}, "Cars"),
      ...createRecordTable(
        "car",
        ["Name", "Width (m)", "Depth (m)", "Display height (m)", "Network", "Levels, by commas"],
        bank.cars,
        createCarCells,
        () => ({ levels: [], doors: [] }),
      ),
      ...bank.cars.flatMap((car, index) => [
        createElement("h3", {}, `Doors of car ${index + 1}${car.name ? `: ${car.name}` : ""}`),
        ...createRecordTable(
          `car ${index + 1} door`,
          ["Level", "Rear", ...poseHeadings, "Width (m)", "Lantern height (m)"],
          car.doors,
          createDoorCells,
          () => copyToNextLevel(car.doors),
        ),
      ]),
      createElement("h3", {}, "Hall stations"),
      ...createRecordTable(
        "hall station",
        ["Level", ...poseHeadings, "Height (m)"],
        bank.hall_stations,
        createStationCells,
        () => copyToNextLevel(bank.hall_stations),
      ),
    );
  }
  render();

  const saveChanges = async () =>
    saveBank({
      ...bank,
      cars: bank.cars.map((car) => ({ ...car, doors: car.doors.map(checkPose) })),
      hall_stations: bank.hall_stations.map(checkPose),
    });
  const deleteBank = async () => {
    if (confirm(`Delete ${bank.name} and its learned heights?`))
      await saveBank({ name: bank.name }, { clear_rises: true });
  };
  return createElement(
    "div",
    { className: "bank" },
    createElement("h2", { tabIndex: -1 }, `Bank ${bank.name}`),
    createNote("A door's pose faces into the car, and a station's into the wall."),
    createNote("To have a robot measure a door, run: bellhop lift door MAP CAR LEVEL --learn"),
    createForm("Save bank", saveChanges, body),
    createElement("div", { className: "row" }, createButton("Delete bank", deleteBank)),
  );
}
