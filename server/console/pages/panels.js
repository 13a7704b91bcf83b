// The panels page: corrects and confirms a lift's panel, and maps its buttons to levels.
import {
  callMapService,
  callPerceptionService,
  createButton,
  createColumns,
  createElement,
  createField,
  createForm,
  createImagePicker,
  createNote,
  createTable,
  drawButtons,
} from "./components.js";

function createPanelEditor(map, panel, pixels, refresh) {
  const lift = createElement("input", { value: panel.lift, required: true });
  const labels = panel.buttons.map((button, index) =>
    createElement("input", { value: button.label, ariaLabel: `Label of button ${index + 1}` }),
  );
  const saveChanges = async () => {
    const buttons = panel.buttons.map((button, index) => ({ ...button, label: labels[index].value }));
    const corrected = [...buttons.keys()].filter(
      (i) => buttons[i].label !== panel.buttons[i].label || panel.corrected?.includes(i),
    );
    await callMapService("PutPanel", {
      map,
      panel: { ...panel, lift: lift.value, buttons, corrected, confirmed: true },
    });
    await refresh();
  };
  const rows = labels.map((label, index) => [`#${index + 1}`, label]);
  return createColumns(
    drawButtons(panel.buttons, (index) => `#${index + 1}`, pixels),
    [
      createNote("Check every label against the panel. Robots will press what you confirm."),
      createForm("Confirm panel", saveChanges, createField("Lift", lift), createTable(["Button", "Label"], rows)),
    ],
  );
}

function createStopsEditor(map, { name, stops }, levels, refresh) {
  const order = [...new Set([...stops.map((stop) => stop.level), ...levels])].filter(Boolean);
  const rows = order.map((level, index) => [
    level,
    createElement("input", {
      value: stops.find((stop) => stop.level === level)?.button ?? "",
      ariaLabel: `Button for ${level}`,
    }),
    createElement("input", { type: "number", value: index + 1, ariaLabel: `Position of ${level}` }),
  ]);
  const saveChanges = () => {
    const served = rows.filter((row) => row[1].value).sort((a, b) => a[2].value - b[2].value);
    return callMapService("PutLift", {
      map,
      lift: { name, stops: served.map(([level, label]) => ({ level, button: label.value })) },
    }).then(refresh);
  };
  const headings = ["Level", "Button, if the lift stops there", "Position, from the bottom"];
  return createForm("Save stops", saveChanges, createTable(headings, rows, "This map names no levels."));
}

export async function renderPanelsPage(root, map, refresh) {
  if (!map) return root.append(createNote("Panels are stored in a map, and there is none yet."));
  const [{ panels }, { lifts }, { levels }] = await Promise.all(
    ["ListPanels", "ListLifts", "GetMap"].map((method) => callMapService(method, { map })),
  );
  const pane = createElement("section");
  const showEditor = async (editor) => {
    pane.replaceChildren(editor);
    pane.querySelector("input")?.focus();
  };
  const parsePanelImage = async ({ image, pixels }) => {
    const { buttons } = await callPerceptionService("ParsePanel", { image });
    await showEditor(
      buttons.length
        ? createPanelEditor(map, { lift: "", buttons, image }, pixels, refresh)
        : createNote("There are no lift buttons here."),
    );
  };
  const formatRow = (panel) => {
    const bank = lifts.find(({ cars }) => cars.some(({ name }) => name === panel.lift));
    const lift = bank ?? lifts.find(({ name }) => name === panel.lift) ?? { name: panel.lift, stops: [] };
    return [
      `${panel.lift} ${panel.name}`,
      panel.confirmed ? "confirmed" : "unconfirmed",
      lift.stops.map((stop) => `${stop.level}=${stop.button}`).join(" "),
      [
        createButton("Labels", () => showEditor(createPanelEditor(map, panel, undefined, refresh))),
        " ",
        createButton("Stops", () => showEditor(createStopsEditor(map, lift, levels, refresh))),
      ],
    ];
  };
  root.append(
    createElement("h2", {}, "Stored panels"),
    createTable(["Lift", "State", "Stops", "Edit"], panels.map(formatRow), "No panel is stored yet."),
    createImagePicker("Drop a sharp photo of a whole panel here, or", parsePanelImage),
    pane,
  );
}
