// The operator's verdicts. Each is a note of a run's id, a class and a place, so it outlasts a copy of the page and a
// newer report of the run, and never passes to another run. The browser's storage shares the notes between tabs.

const SAME_FIND_M = 1;

class Verdicts {
  // `onChange` is called whenever the entries' verdicts may have changed.
  constructor({ runs, entries, verdicts }, onChange) {
    Object.assign(this, { entries, onChange, notes: { ...verdicts }, areStored: true, areUnsaved: false });
    this.prefixes = runs.map((run) => `subt_detection ${run.id} `);
    this.withStorage((storage) => {
      storage.setItem("subt_detection", "a test of whether the browser stores anything");
      storage.removeItem("subt_detection");
    });
    addEventListener("storage", () => this.update());
    addEventListener("beforeunload", (event) => this.areUnsaved && event.preventDefault());
  }

  withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.areStored = false; // The browser's settings forbid it, or it is full.
    }
  }

  // Gives the verdict, or null for none, to each run's find of the entry.
  give(entry, verdict) {
    this.update();
    // It is later than every known note, even one from a machine whose clock is ahead.
    const time = Object.values(this.notes).reduce((latest, note) => Math.max(latest, note.time + 1), Date.now());
    for (const { run, id, kind, cloud, center, mission_verdict } of entry.finds) {
      const key = this.prefixes[run] + JSON.stringify([kind, cloud, center, id]);
      this.notes[key] = { id, kind, cloud, center, verdict, time, mission_verdict };
      this.withStorage((storage) => storage.setItem(key, JSON.stringify(this.notes[key])));
    }
    this.areUnsaved = !this.areStored;
    this.update();
  }

  // Takes in what other tabs have stored, and sets the verdict of every entry.
  update() {
    this.withStorage((storage) => {
      for (const key of Object.keys(storage).filter((one) => this.prefixes.some((prefix) => one.startsWith(prefix)))) {
        const note = JSON.parse(storage.getItem(key));
        if (!(this.notes[key]?.time > note.time)) this.notes[key] = note;
      }
    });
    const finds = this.entries.flatMap((entry) => entry.finds);
    for (const find of finds) find.verdict = find.mission_verdict;
    const notes = Object.entries(this.notes).sort(([, a], [, b]) => a.time - b.time);
    this.prefixes.forEach((prefix, run) => {
      const own = finds.filter((find) => find.run === run);
      for (const [key, note] of notes) if (key.startsWith(prefix)) applyNote(note, own);
    });
    for (const entry of this.entries) entry.verdict = jointVerdict(entry.finds.map((find) => find.verdict));
    this.onChange();
  }
}

// A note is of the nearest find of its class. A verdict that was given during the mission since then wins over it.
function applyNote(note, finds) {
  const gap = (find) => Math.hypot(...find.center.map((value, axis) => value - note.center[axis]));
  const isNear = (find) => find.kind === note.kind && gap(find) < SAME_FIND_M && `${find.cloud}` === `${note.cloud}`;
  const [find] = finds.filter(isNear).sort((a, b) => gap(a) - gap(b) || (b.id === note.id) - (a.id === note.id));
  if (find && (!find.mission_verdict || find.mission_verdict === note.mission_verdict)) find.verdict = note.verdict;
}

// One run's rejection does not strike out what another run saw.
function jointVerdict(verdicts) {
  if (verdicts.includes("accepted")) return "accepted";
  return verdicts.every((verdict) => verdict === "rejected") ? "rejected" : null;
}
