// The list and the chosen entry, and what joins them to the verdicts, the map and the viewer.

const blankPage = document.documentElement.cloneNode(true);
const content = JSON.parse(byId("content").textContent);
const { entries, runs } = content;
const finds = entries.filter(isFind);
const nameOf = (entry) => `${isFind(entry) ? `#${entry.id} ` : ""}${spoken(entry.label)}`;
const MEANINGS = {
  confirmed: "Confirmed: the evidence for it is strong.",
  demoted: "Demoted: it was confirmed, but later clear views did not show it. It may have moved.",
  unconfirmed: "Unconfirmed: seen too seldom, or too weakly.",
  single: "A single detection, in its own cloud's coordinates. It has no place on a map.",
};

function timeText(seconds) {
  const isDate = seconds > 1e9 && seconds < 1e10;
  return isDate ? `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC` : `${seconds.toFixed(1)} s`;
}

function factsOf(entry) {
  const lengths = (values, joint) => `${values.map((value) => value.toFixed(2)).join(joint)} m`;
  const witness = (find) => `${runs[find.run].name} as ${nameOf(find)}${find.verdict ? ` (${find.verdict})` : ""}`;
  return {
    Score: entry.score.toFixed(2),
    Sightings: entry.sightings,
    "Seen by": runs.length > 1 ? entry.finds.map(witness).join("; ") : "",
    "Position x, y, z": lengths(entry.center, ", "),
    "Best seen from": entry.seen_from && lengths(entry.seen_from, ", "),
    Frame: entry.frame_id,
    Size: lengths(entry.size, " × "),
    "First seen": entry.first_seen == null ? "" : timeText(entry.first_seen),
    "Last seen": isFind(entry) ? timeText(entry.last_seen) : "",
    Source: entry.source,
  };
}

const hasMap = finds.length > 0 || runs.some((run) => run.path.length);
byId("map-pane").hidden = !hasMap;
byId("detail").hidden = !entries.length;
const map = hasMap ? new MapView(byId("map-pane"), content, finds.map((find) => find.center), reveal) : null;
const viewer = new Viewer(byId("viewer"));
const verdicts = new Verdicts(content, refresh);
const accepted = () => entries.filter((entry) => entry.verdict === "accepted");
// A SubT report names no frame, so it takes only what is on the map: each single cloud has a frame of its own.
const reportable = () => accepted().filter(isFind);
let chosen = null;

function refresh() {
  for (const entry of entries) {
    const classes = `${stateOf(entry)} ${entry.verdict ?? ""}`;
    entry.row.className = classes;
    entry.pin?.setAttribute("class", `pin ${classes}`);
    for (const element of [entry.row, entry.pin]) element?.setAttribute("aria-current", entry === chosen);
    entry.row.lastChild.textContent = entry.verdict ?? "";
  }
  map?.highlight(chosen);
  byId("facts").replaceChildren();
  for (const [name, value] of Object.entries(chosen ? factsOf(chosen) : {})) {
    if (value) add(byId("facts"), "dt", name), add(byId("facts"), "dd", value);
  }
  byId("accept").setAttribute("aria-pressed", chosen?.verdict === "accepted");
  byId("reject").setAttribute("aria-pressed", chosen?.verdict === "rejected");
  const [open, unplaced] = [entries.filter((entry) => !entry.verdict).length, accepted().length - reportable().length];
  const note = unplaced ? ` (${unplaced} not on a map, so not for a SubT report)` : "";
  byId("decided").textContent = `${accepted().length} accepted${note}, ${open} undecided`;
  byId("save-csv").disabled = !accepted().length;
  byId("save-subt").disabled = !reportable().length;
  byId("not-stored").hidden = verdicts.areStored;
}

function choose(entry) {
  if (entry === chosen) return;
  chosen = entry;
  byId("name").textContent = nameOf(entry);
  byId("name").style.color = entry.colour;
  byId("state").textContent = entry.finds[0].mission_verdict ? `It was ${entry.finds[0].mission_verdict} during the mission.` : MEANINGS[stateOf(entry)];
  byId("picture")?.remove();
  if (entry.picture) Object.assign(add(byId("views"), "img"), { id: "picture", src: entry.picture, alt: "Its picture" });
  viewer.show(entry);
  if (isFind(entry)) map.bringIntoView(entry.center);
  refresh();
}

// Chooses the entry, gives its row the focus, and scrolls to its details, which on a phone lie below the list.
function reveal(entry) {
  choose(entry);
  entry.row.focus();
  byId("detail").scrollIntoView({ block: "nearest" });
}

function list(entry) {
  const row = (entry.row = add(add(byId("list"), "li"), "button"));
  const witnesses = runs.length > 1 ? `, by ${entry.finds.map((find) => runs[find.run].name).join(", ")}` : "";
  add(row, "b", nameOf(entry));
  add(row, "span", entry.score.toFixed(2));
  add(row, "small", isFind(entry) ? `${stateOf(entry)}, ${counted(entry.sightings, "sighting")}${witnesses}` : entry.source);
  add(row, "small");
  row.style.setProperty("--tint", entry.colour);
  row.onfocus = () => choose(entry);
  row.onclick = () => reveal(entry);
  if (isFind(entry)) entry.pin = map.pins.add(entry.center, nameOf(entry), entry.colour, entry);
}

function save(ending, type, text) {
  verdicts.update(); // Another tab may have changed one.
  download(fileName(runs, ending), type, text());
}

const decide = (verdict) => () => verdicts.give(chosen, verdict);
const step = (places) => () => reveal(entries[entries.indexOf(chosen) + places] ?? chosen);
const KEYS = { a: decide("accepted"), r: decide("rejected"), u: decide(null), arrowdown: step(1), arrowup: step(-1) };

byId("accept").onclick = KEYS.a;
byId("reject").onclick = KEYS.r;
byId("undecide").onclick = KEYS.u;
byId("save-csv").onclick = () => save("accepted.csv", "text/csv", () => asCsv(accepted(), runs));
byId("save-subt").onclick = () => save("accepted.json", "application/json", () => asSubtReport(reportable()));
byId("save-page").onclick = () => {
  save("report.html", "text/html", () => asPage(blankPage, verdicts.notes));
  verdicts.areUnsaved = false;
};
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!chosen || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
describeFinds(content, hasMap);
describeInput(content);
entries.forEach(list);
verdicts.update();
if (entries.length) choose(entries[0]);
