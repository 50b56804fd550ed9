// The accepted finds, and the page itself, as files.

function csvCell(value) {
  if (typeof value === "number") return String(value);
  // A spreadsheet would run text that starts like a formula.
  const text = String(value ?? "").replace(/^(\s*[=+\-@]|[\t\r])/, "'$1");
  return `"${text.replaceAll('"', '""')}"`;
}

function asCsv(entries, runs) {
  const names = "id label x y z frame_id score sightings first_seen last_seen source run run_id".split(" ");
  const rows = entries.map((entry) => {
    const [x, y, z] = entry.center;
    const [run, run_id] = ["name", "id"].map((key) => entry.finds.map((find) => runs[find.run][key]).join(" + "));
    return names.map((name) => csvCell({ ...entry, x, y, z, run, run_id }[name])).join(",");
  });
  return `\ufeff${[names.join(","), ...rows].join("\r\n")}\r\n`; // By the first mark, Excel knows UTF-8.
}

function asSubtReport(entries) {
  // SubT writes "Fire Extinguisher", and has no casualty.
  const type = (label) => (label === "casualty" ? "survivor" : label).replaceAll("_", " ");
  const titled = (text) => text.replace(/(^| )\S/g, (start) => start.toUpperCase());
  const reports = entries.map(({ center: [x, y, z], label }) => ({ x, y, z, type: titled(type(label)) }));
  return `${JSON.stringify(reports, null, 1)}\n`;
}

// `blank` is the page's root as it was before the script filled it in.
function asPage(blank, verdicts) {
  const content = blank.querySelector("#content");
  content.textContent = JSON.stringify({ ...JSON.parse(content.textContent), verdicts }).replaceAll("<", "\\u003c");
  return `<!doctype html>\n${blank.outerHTML}\n`;
}

// Gives a file name that starts with the runs' names and the end of the first one's id.
function fileName(runs, ending) {
  const words = `${runs.map((run) => run.name).join(" ").slice(0, 60)} ${runs[0].id.slice(-8)}`;
  return [...(words.match(/[\p{L}\p{N}]+/gu) ?? []), ending].join("_");
}

function download(name, type, text) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
}
