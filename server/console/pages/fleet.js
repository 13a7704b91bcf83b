// The fleet page: the robots of every server, on their levels' plans and in a table, and the button that stops them.
import {
  callFleetService,
  callMapService,
  createButton,
  createElement,
  createNote,
  createTable,
  formatEnumValue,
  formatPercent,
  formatPlacePath,
  formatTimestamp,
  showError,
} from "./components.js";
import { createPlanView } from "./level_plan.js";

const POLL_INTERVAL_MS = 1000;
const ENDED_PHASES = ["UNSPECIFIED", "ARRIVED", "NOT_BOARDED", "OTHER_LEVEL"].map((name) => `RIDE_PHASE_${name}`);

const isStranded = (robot) => robot.status?.ride?.phase === "RIDE_PHASE_STRANDED";
const createAlert = (text) => createElement("strong", { className: "fleet-alert" }, text);

function formatRide(robot) {
  const ride = robot.status?.ride;
  if (!ride || ENDED_PHASES.includes(ride.phase)) return "";
  const text = `${formatEnumValue(ride.phase, "RIDE_PHASE_")}: ${ride.car || ride.lift} to ${ride.to_level}`;
  return isStranded(robot) ? createAlert(`${text} (${ride.reason})`) : text;
}

function formatReplica(replica) {
  if (!replica) return "";
  if (!replica.usable) return replica.fault;
  const age = Number(replica.stale_s) ? `${replica.stale_s} s stale` : "current";
  return `v${replica.version_id}, ${age}${replica.answering ? ", answering" : ""}`;
}

// Leaves out the columns that are empty for every robot.
function createRobotTable(robots, showServer) {
  const columns = Object.entries({
    Robot: (robot) => robot.name,
    Link: (robot) => (robot.connected ? "connected" : "gone"),
    Map: (robot) => robot.map,
    "Last seen in": ({ last_seen: seen }) => (seen ? formatPlacePath(seen.level, seen.place) : "unknown"),
    Confidence: ({ last_seen: seen }) => (seen ? formatPercent(seen.confidence) : ""),
    Task: (robot) => robot.task,
    Ride: formatRide,
    Replica: (robot) => formatReplica(robot.status?.replica),
    Fault: (robot) => robot.status?.fault ?? "",
    Server: (robot) => (showServer ? robot.server : ""),
    "Last contact": (robot) => (robot.last_contact_time ? formatTimestamp(robot.last_contact_time) : ""),
  }).filter(([, formatCell]) => robots.some(formatCell));
  const table = createTable(
    columns.map(([heading]) => heading),
    robots.map((robot) => columns.map(([, formatCell]) => formatCell(robot))),
    "No robot has called yet.",
  );
  return createElement("div", { className: "fleet-table" }, table);
}

function createLeaseSection({ leases, queue }) {
  const rows = [...leases, ...queue].map((lease) => {
    const state = formatEnumValue(lease.state, "LEASE_STATE_");
    const since = formatTimestamp(lease.state_time ?? lease.update_time);
    return [lease.lift, lease.car, lease.robot, lease.overdue ? createAlert(`${state}, overdue`) : state, since];
  });
  const table = createTable(["Lift", "Car", "Robot", "Lease", "Since"], rows);
  return rows.length ? [createElement("h2", {}, "Leases"), table] : [];
}

function createStopControl() {
  const result = createElement("div", { role: "status" });
  const button = createButton("Stop all robots", async () => {
    result.replaceChildren(createNote("Waiting for the robots to confirm…"));
    const response = await callFleetService("StopRobots").catch((error) => ({ error }));
    if (response.error) return result.replaceChildren(createAlert(`The stop failed: ${response.error.message}`));
    const { confirmed, unconfirmed, unconfirmed_servers: servers, store_error: storeError } = response;
    const time = new Date().toLocaleTimeString();
    const warnings = [
      unconfirmed.length && `Did not confirm, and may still be moving: ${unconfirmed.map(({ name }) => name).join(", ")}`,
      servers.length && `These servers did not confirm: ${servers.join(", ")}`,
      storeError && `The stop may not have reached other servers: ${storeError}`,
    ];
    result.replaceChildren(
      createElement("p", {}, `${confirmed.length} of ${confirmed.length + unconfirmed.length} robots confirmed the stop at ${time}.`),
      ...warnings.filter(Boolean).map((text) => createElement("p", {}, createAlert(text))),
    );
  });
  button.className = "fleet-stop";
  const note = createNote("Each robot ends its task. This needs the network, so it is no emergency stop.");
  return [createElement("div", { className: "row" }, button, note), result];
}

export async function renderFleetPage(root, map) {
  const details = createElement("div");
  const planRoot = createElement("div");
  root.replaceChildren(createElement("link", { rel: "stylesheet", href: "fleet.css" }), ...createStopControl(), planRoot, details);
  const planView = map && createPlanView(planRoot, map, (await callMapService("GetMap", { map })).levels);
  let hasPollFailed = false;
  const poll = async () => {
    const { robots, servers } = await callFleetService("ListRobots");
    const leases = map ? await callFleetService("ListLeases", { map }).catch(() => null) : null;
    const silentServers = servers.filter(({ live }) => !live);
    details.replaceChildren(
      createElement("h2", {}, "Robots"),
      ...silentServers.map(({ name, update_time: time }) => createNote(`Server ${name} has not reported since ${formatTimestamp(time)}.`)),
      createRobotTable(robots.toSorted((a, b) => isStranded(b) - isStranded(a)), servers.length > 1),
      ...(leases ? createLeaseSection(leases) : []),
    );
    if (planView) await planView.showRobots(robots.filter((robot) => robot.map === map).map((robot) => ({ ...robot, isStranded: isStranded(robot) })));
    // The error of an upload stays until the next action.
    if (hasPollFailed && root.isConnected) showError();
    hasPollFailed = false;
  };
  while (root.isConnected) {
    await poll().catch((error) => {
      hasPollFailed = true;
      if (root.isConnected) showError(error);
    });
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}
