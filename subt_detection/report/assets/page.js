// The list, the operator's verdicts, and what joins them to the map and the viewer.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { entries } = content;
const isFind = (entry) => entry.id !== undefined; // The others are detections in a sensor's own frame.
const finds = entries.filter(isFind);
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
const nameOf = (entry) => `${isFind(entry) ? `#${entry.id} ` : ""}${entry.label.replaceAll("_", " ")}`;
const stateOf = (entry) =>
  !isFind(entry) ? "single" : entry.confirmed ? "confirmed" : entry.demoted ? "demoted" : "unconfirmed";
const MEANINGS = {
  confirmed: "Confirmed: seen several times, and strongly.",
  demoted: "Demoted: it was confirmed, but later clear views did not show it. It may have moved.",
  unconfirmed: "Unconfirmed: seen too seldom, or too weakly.",
  single: "A single detection, in its own cloud's coordinates. It has no place on a map.",
};

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function timeText(seconds) {
  const isDate = seconds > 1e9 && seconds < 1e10;
  return isDate ? `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC` : `${seconds.toFixed(1)} s`;
}

// The browser keeps each verdict, so that it outlasts a reload and a newer report of the run.
function storageKey(entry) {
  const identity = isFind(entry) ? [entry.id, entry.first_seen] : [entry.source, entry.first_seen, entry.center];
  return JSON.stringify(["subt_detection", location.pathname, ...identity]);
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // The browser's settings forbid it: verdicts last until the page is closed.
  }
}

// Only for a find that is still where it was judged: another run in the same folder may give its id to something else.
function storedVerdict(entry) {
  const stored = withStorage((storage) => JSON.parse(storage.getItem(storageKey(entry))));
  return stored && Math.hypot(...stored.center.map((value, axis) => value - entry.center[axis])) < 1 ? stored.verdict : null;
}

function factsOf(entry) {
  const lengths = (values, joint) => `${values.map((value) => value.toFixed(2)).join(joint)} m`;
  return {
    Score: entry.score.toFixed(2),
    Sightings: entry.sightings,
    "Position x, y, z": lengths(entry.center, ", "),
    Frame: entry.frame_id,
    Size: lengths(entry.size, " × "),
    "First seen": entry.first_seen == null ? "" : timeText(entry.first_seen),
    "Last seen": isFind(entry) ? timeText(entry.last_seen) : "",
    Source: entry.source,
  };
}

const viewer = new Viewer(byId("viewer"));
const hasMap = finds.length > 0 || content.path.length > 0;
const map = hasMap ? new MapView(byId("map-pane"), content, finds.map((find) => find.center)) : null;
const accepted = () => entries.filter((entry) => entry.verdict === "accepted");
// A SubT report names no frame, so it must not mix the map's with sensors' own.
const reportable = () => accepted().filter((entry) => isFind(entry) || !hasMap);
let chosen = null;

function refresh() {
  for (const entry of entries) {
    for (const element of entry.elements) {
      element.setAttribute("class", `${entry.confirmed ? "confirmed" : "unconfirmed"} ${entry.verdict ?? ""}`);
      element.setAttribute("aria-current", entry === chosen);
    }
    entry.elements[0].lastChild.textContent = entry.verdict ?? "";
  }
  byId("accept").setAttribute("aria-pressed", chosen?.verdict === "accepted");
  byId("reject").setAttribute("aria-pressed", chosen?.verdict === "rejected");
  const [open, unplaced] = [entries.filter((entry) => !entry.verdict).length, accepted().length - reportable().length];
  const note = unplaced ? ` (${unplaced} not on the map, and only in the CSV)` : "";
  byId("decided").textContent = `${accepted().length} accepted${note}, ${open} undecided`;
  byId("save-csv").disabled = !accepted().length;
  byId("save-subt").disabled = !reportable().length;
}

function choose(entry) {
  chosen = entry;
  byId("name").textContent = nameOf(entry);
  byId("name").style.color = entry.colour;
  byId("state").textContent = MEANINGS[stateOf(entry)];
  byId("facts").replaceChildren();
  for (const [name, value] of Object.entries(factsOf(entry))) {
    if (value) add(byId("facts"), "dt", name), add(byId("facts"), "dd", value);
  }
  viewer.show(entry);
  if (isFind(entry)) map.bringIntoView(entry.center);
  refresh();
}

// The same verdict again takes it back.
function decide(verdict) {
  chosen.verdict = chosen.verdict === verdict ? null : verdict;
  withStorage((storage) => storage.setItem(storageKey(chosen), JSON.stringify(chosen, ["verdict", "center"])));
  refresh();
}

function step(places) {
  choose(entries[entries.indexOf(chosen) + places] ?? chosen);
  chosen.elements[0].focus();
}

function list(entry) {
  const row = add(add(byId("list"), "li"), "button");
  add(row, "b", nameOf(entry));
  add(row, "span", entry.score.toFixed(2));
  add(row, "small", isFind(entry) ? `${stateOf(entry)}, ${counted(entry.sightings, "sighting")}` : entry.source);
  add(row, "small");
  entry.verdict = storedVerdict(entry);
  entry.elements = [row, ...(isFind(entry) ? [map.pin(entry.center, nameOf(entry), entry.confirmed ? 8 : 5)] : [])];
  for (const element of entry.elements) {
    element.style.setProperty("--tint", entry.colour);
    element.addEventListener("click", () => {
      choose(entry);
      row.scrollIntoView({ block: "nearest" });
    });
  }
}

function describeRun() {
  document.title = byId("title").textContent = `Finds: ${content.title}`;
  const having = (state) => entries.filter((entry) => stateOf(entry) === state).length;
  const states = ["confirmed", "demoted", "unconfirmed"].filter((state) => state === "confirmed" || having(state));
  const placed = `${states.map((state) => `${having(state)} ${state}`).join(", ")}, in the frame ${content.frame_id}`;
  const loose = `${counted(having("single") + content.unlisted, "detection")} in single clouds`;
  byId("summary").textContent = [hasMap && placed, (having("single") || !hasMap) && loose].filter(Boolean).join("; ");
  byId("list-note").textContent = content.unlisted
    ? `${content.unlisted} weaker ones are in detections.jsonl only.`
    : entries.length ? "" : "Nothing was detected.";
  const tallies = Object.entries(content.clouds).map(([topic, counts]) => {
    const { ok = 0, ...others } = counts;
    if (!ok) add(byId("problems"), "li", `${topic || "The files"}: no cloud could be searched`);
    const unsearched = Object.entries(others).map(([status, count]) => `, ${count} ${status.replace("_", " ")}`);
    return `${topic || "Files"}: ${ok} searched${unsearched.join("")}`;
  });
  byId("clouds").textContent = tallies.join(" · ");
  for (const problem of content.problems) add(byId("problems"), "li", problem);
}

describeRun();
entries.forEach(list);
for (const find of [...finds].reverse()) byId("pins").append(find.elements[1]); // the best on top
byId("map-pane").hidden = !hasMap;
byId("detail").hidden = !entries.length;
byId("accept").onclick = () => decide("accepted");
byId("reject").onclick = () => decide("rejected");
byId("save-csv").onclick = () => download("accepted.csv", "text/csv", asCsv(accepted()));
byId("save-subt").onclick = () => download("accepted.json", "application/json", asSubtReport(reportable()));
addEventListener("keydown", (event) => {
  const actions = { a: () => decide("accepted"), r: () => decide("rejected"), arrowdown: () => step(1), arrowup: () => step(-1) };
  const action = actions[event.key.toLowerCase()];
  if (!chosen || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
if (entries.length) choose(entries[0]);
else refresh();
