// One level's plan with the robots on it, and the form that uploads the plan.
import { callFleetService, createButton, createElement, createEventHandler, createField, createForm, createNote } from "./components.js";

const MAX_LABEL_COUNT = 40; // With more robots, a name shows only under the pointer.
const MARGIN_M = 2;

function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The drawing is in meters. Its y axis points down, so y and every angle are negated.
const formatTransform = ({ x, y, yaw_rad: yaw }) => `translate(${x} ${-y}) rotate(${(-yaw * 180) / Math.PI})`;

function listPlanCorners({ origin, width, height, resolution_m: resolution }) {
  const [cos, sin] = [Math.cos(origin.yaw_rad) * resolution, Math.sin(origin.yaw_rad) * resolution];
  return [0, width].flatMap((u) => [0, height].map((v) => ({ x: origin.x + u * cos - v * sin, y: origin.y + u * sin + v * cos })));
}

function createBackdrop(plan) {
  const [width, height] = [plan.width * plan.resolution_m, plan.height * plan.resolution_m];
  // Browsers detect the format of a raster image from its bytes.
  const href = `data:image/png;base64,${plan.image}`;
  return createSvgElement("image", { href, y: -height, width, height, transform: formatTransform(plan.origin) });
}

function createMarker({ name, pose, connected, isStranded }, size, hasLabel) {
  const arrow = createSvgElement("path", { d: "M1.2 0 L-0.8 0.8 L-0.4 0 L-0.8 -0.8 Z", transform: `${formatTransform(pose)} scale(${size})` });
  const label = createSvgElement("text", { transform: `translate(${pose.x} ${-pose.y}) scale(${size / 10})`, y: -16 }, name);
  const title = createSvgElement("title", {}, `${name}: ${pose.x.toFixed(2)}, ${pose.y.toFixed(2)} m`);
  const state = isStranded ? "stranded" : connected ? "connected" : "gone";
  return createSvgElement("g", { class: state }, title, arrow, ...(hasLabel ? [label] : []));
}

async function readAsBase64(file) {
  const reader = new FileReader();
  await new Promise((onloadend) => Object.assign(reader, { onloadend }).readAsDataURL(file));
  return reader.result.split(",")[1];
}

// Calls `onPlan` with the fields of a PutLevelPlanRequest.
function createUploadForm(onPlan) {
  const files = createElement("input", { type: "file", multiple: true, required: true, accept: ".yaml,.yml,.pgm,.png,.jpg,.jpeg,.webp" });
  const [resolution, x, y] = ["", 0, 0].map((value) => createElement("input", { type: "number", step: "any", value }));
  const upload = async () => {
    const { true: yamlFiles = [], false: imageFiles = [] } = Object.groupBy(files.files, ({ name }) => /\.ya?ml$/i.test(name));
    if (imageFiles.length !== 1 || yamlFiles.length > 1) throw new Error("Select one image, or a Nav2 map's YAML file together with its image.");
    if (!yamlFiles.length && !resolution.value) throw new Error("Enter the image's meters per pixel, or select its YAML file too.");
    const origin = { x: Number(x.value), y: Number(y.value) };
    await onPlan({ image: await readAsBase64(imageFiles[0]), resolution_m: Number(resolution.value), origin }, await yamlFiles[0]?.text());
  };
  return createForm(
    "Store plan",
    upload,
    createField("A Nav2 map's YAML and image, or an image alone", files),
    createField("Meters per pixel", resolution),
    createField("Left edge, x", x),
    createField("Bottom edge, y", y),
  );
}

// Fills `root`. Returns an object whose `showRobots` takes the bellhop.v1.Robot messages of `map`.
export function createPlanView(root, map, levels) {
  const levelSelector = createElement("select", {}, (levels.length ? levels : [""]).map((level) => new Option(level, level)));
  const [backdrop, markers] = [createSvgElement("g", {}), createSvgElement("g", {})];
  const svg = createSvgElement("svg", { class: "fleet-plan", role: "img", "aria-label": "The robots on this level" }, backdrop, markers);
  const note = createNote("");
  let robots = [];
  let plan = null;
  let hasChosenLevel = false;

  const draw = () => {
    for (const option of levelSelector.options) {
      const count = robots.filter((robot) => robot.last_seen?.level === option.value).length;
      const text = `${option.value || "(unnamed)"}${count ? `: ${count} ${count === 1 ? "robot" : "robots"}` : ""}`;
      if (option.text !== text) option.text = text;
    }
    const onLevel = robots.filter((robot) => robot.last_seen?.level === levelSelector.value);
    const placed = onLevel.filter(({ pose }) => pose);
    const points = [...placed.map(({ pose }) => pose), ...(plan ? listPlanCorners(plan) : [])];
    note.textContent = [
      plan ? "" : "This level has no plan.",
      placed.length < onLevel.length ? `${onLevel.length - placed.length} of its robots are in places without positions, and are not drawn.` : "",
    ].join(" ");
    svg.classList.toggle("empty", !points.length);
    if (!points.length) return;
    const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => -y)];
    const [left, top] = [xs, ys].map((values) => Math.min(...values) - MARGIN_M);
    const [width, height] = [Math.max(...xs) + MARGIN_M - left, Math.max(...ys) + MARGIN_M - top];
    svg.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
    const markerSize = 10 * Math.max(width / svg.clientWidth, height / svg.clientHeight);
    markers.replaceChildren(...placed.map((robot) => createMarker(robot, markerSize, placed.length <= MAX_LABEL_COUNT)));
  };
  const loadPlan = async () => {
    const level = levelSelector.value;
    const { plans } = await callFleetService("ListLevelPlans", { map });
    const loaded = plans.some((listed) => listed.level === level) ? await callFleetService("GetLevelPlan", { map, level }) : null;
    if (level !== levelSelector.value) return;
    plan = loaded;
    backdrop.replaceChildren(...(plan ? [createBackdrop(plan)] : []));
    removeButton.hidden = !plan;
    draw();
  };
  const removeButton = createButton("Remove plan", async () => {
    if (!confirm("Remove this level's plan? This cannot be undone.")) return;
    await callFleetService("DeleteLevelPlan", { map, level: levelSelector.value });
    await loadPlan();
  });
  const form = createUploadForm(async (fields, nav2_yaml) => {
    await callFleetService("PutLevelPlan", { map, plan: { ...fields, level: levelSelector.value }, nav2_yaml });
    await loadPlan();
  });
  levelSelector.onchange = createEventHandler(loadPlan);
  root.replaceChildren(
    createElement("div", { className: "row" }, createField("Level", levelSelector), note),
    svg,
    createElement("details", {}, createElement("summary", {}, "Upload this level's plan"), form, removeButton),
  );

  return {
    async showRobots(newRobots) {
      robots = newRobots;
      if (hasChosenLevel) return draw();
      // The page opens on a level that has a robot.
      const level = robots.find(({ last_seen: seen }) => levels.includes(seen?.level))?.last_seen.level;
      if (level) levelSelector.value = level;
      await loadPlan();
      hasChosenLevel = true;
    },
  };
}
