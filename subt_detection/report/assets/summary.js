// The words about the runs as a whole: what was found, what was searched, and what went wrong.

const byId = (id) => document.getElementById(id);
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
const spoken = (name) => name.replaceAll("_", " ");
const isFind = (entry) => entry.id !== undefined; // The others are detections in a sensor's own frame.
const stateOf = (entry) =>
  !isFind(entry) ? "single" : entry.confirmed ? "confirmed" : entry.demoted ? "demoted" : "unconfirmed";

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function describeFinds({ runs, entries, unlisted, frame_id }, hasMap) {
  document.title = byId("title").textContent = `Finds: ${runs.map((run) => run.name).join(", ")}`;
  const having = (state) => entries.filter((entry) => stateOf(entry) === state).length;
  const states = ["confirmed", "demoted", "unconfirmed"].filter((state) => state === "confirmed" || having(state));
  const placed = `${states.map((state) => `${having(state)} ${state}`).join(", ")}, in the frame ${frame_id}`;
  const loose = `${counted(unlisted.reduce((sum, { count }) => sum + count, having("single")), "detection")} in single clouds`;
  const areas = runs.filter((run) => run.searched_m2 != null).map(
    (run) => `${Math.floor(run.searched_m2)} m² searched${runs.length > 1 ? ` by ${run.name}` : ""}`,
  );
  byId("summary").textContent = [...(hasMap ? [placed, ...areas] : []), ...(having("single") || !hasMap ? [loose] : [])].join("; ");
  const left = unlisted.map(({ label, count, best }) => `${count} of ${spoken(label)}, scoring up to ${best.toFixed(2)}`);
  if (left.length) add(byId("problems"), "li", `The page is full. Only detections.jsonl has these: ${left.join("; ")}.`);
  byId("list-note").hidden = entries.length > 0;
}

function describeInput({ runs, frame_id }) {
  if (runs.length > 1 && frame_id.includes("odom")) {
    add(byId("problems"), "li", `Each robot's ${frame_id} begins where it started. This page is right only if all these runs share that origin.`);
  }
  const tallies = runs.flatMap(({ name, clouds, problems }) => {
    const whose = runs.length > 1 ? `${name}: ` : "";
    const counts = Object.entries(clouds).map(([topic, { ok = 0, ...others }]) => {
      if (!ok) add(byId("problems"), "li", `${whose}${topic || "The files"}: no cloud could be searched`);
      const unsearched = Object.entries(others).map(([status, count]) => `, ${count} ${spoken(status)}`);
      return `${whose}${topic || "Files"}: ${ok} searched${unsearched.join("")}`;
    });
    for (const problem of problems) add(byId("problems"), "li", whose + problem);
    return counts;
  });
  byId("clouds").textContent = tallies.join(" · ");
}
