// The accepted finds as files.

function csvCell(value) {
  if (typeof value === "number") return String(value);
  // A spreadsheet would run text that starts like a formula.
  const text = String(value ?? "").replace(/^(\s*[=+\-@]|[\t\r])/, "'$1");
  return `"${text.replaceAll('"', '""')}"`;
}

function asCsv(entries) {
  const names = ["id", "label", "x", "y", "z", "frame_id", "score", "sightings", "first_seen", "last_seen", "source"];
  const rows = entries.map((entry) => {
    const [x, y, z] = entry.center;
    return names.map((name) => csvCell({ ...entry, x, y, z }[name])).join(",");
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

function download(name, type, text) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
}
