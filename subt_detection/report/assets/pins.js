// The pins on the map, which keep their size as it zooms, and their labels, which never overprint.

const PIN_RADIUS_PX = 8;
const PICK_PX = 18;
const COINCIDENT_PX = 3;
const LABEL_HEIGHT_PX = 16;

function svg(parent, tag, attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

// Draws a pin at the origin. Its classes decide which of the marks shows.
function drawPin(parent, classes) {
  const group = svg(parent, "g", { class: `pin ${classes}` });
  svg(group, "circle", { r: PIN_RADIUS_PX });
  svg(group, "path", { class: "tick", d: "M-4 0l3 3.5l5-7" });
  svg(group, "path", { class: "cross", d: "M-4-4l8 8m0-8l-8 8" });
  return group;
}

class Pins {
  constructor(pinLayer, labelLayer) {
    Object.assign(this, { pinLayer, labelLayer, all: [] });
  }

  // Adds a pin below those that are there. One without an entry marks an end of a path.
  add(at, text, colour, entry) {
    const group = drawPin(this.pinLayer, entry ? "" : "waypoint");
    this.pinLayer.prepend(group);
    const label = Object.assign(svg(this.labelLayer, "text"), { textContent: text });
    for (const element of [group, label]) element.style.setProperty("--tint", colour);
    this.all.push({ at, entry, group, label });
    return group;
  }

  // Moves each pin to `pixelOf` its place, and gives the free room beside them to the labels that matter most.
  layOut(pixelOf, [width, height], chosen) {
    for (const pin of this.all) pin.width ??= pin.label.getComputedTextLength() || undefined;
    for (const pin of this.all) {
      pin.pixel = pixelOf(pin.at);
      pin.group.setAttribute("transform", `translate(${pin.pixel})`);
      pin.label.setAttribute("visibility", "hidden");
    }
    const rank = ({ entry }) =>
      !entry ? 3 : entry === chosen ? 0 : entry.verdict === "accepted" ? 1 : entry.verdict ? 4 : entry.confirmed || entry.demoted ? 2 : 4;
    const inView = ({ pixel: [x, y] }) => x > 0 && x < width && y > 0 && y < height;
    const labelled = this.all.filter((pin) => rank(pin) < 4 && inView(pin)).sort((a, b) => rank(a) - rank(b));
    const taken = labelled.map(({ pixel: [x, y] }) => [x - PIN_RADIUS_PX, y - PIN_RADIUS_PX, 2 * PIN_RADIUS_PX, 2 * PIN_RADIUS_PX]);
    const isFree = ([x, y, w, h]) =>
      x > 0 && y > 0 && x + w < width && y + h < height &&
      !taken.some(([left, top, wide, high]) => x < left + wide && left < x + w && y < top + high && top < y + h);
    for (const pin of labelled) {
      const places = labelPlaces(pin);
      const place = places.find(isFree) ?? (pin.entry === chosen && places[0]);
      if (!place) continue;
      taken.push(place);
      const attributes = { x: place[0] + 2, y: place[1] + LABEL_HEIGHT_PX - 4, visibility: "visible" };
      for (const [name, value] of Object.entries(attributes)) pin.label.setAttribute(name, value);
    }
  }

  // Gives the entry of the label that was clicked, or of the nearest pin. Pins that coincide take turns.
  pick(target, pixel, chosen) {
    const pins = this.all.filter((pin) => pin.entry);
    const named = pins.find((pin) => pin.label === target);
    if (named) return named.entry;
    const gap = (pin, [x, y]) => Math.hypot(pin.pixel[0] - x, pin.pixel[1] - y);
    const [nearest] = pins.filter((pin) => gap(pin, pixel) < PICK_PX).sort((a, b) => gap(a, pixel) - gap(b, pixel));
    if (!nearest) return null;
    const stack = pins.filter((pin) => gap(pin, nearest.pixel) < COINCIDENT_PX).map((pin) => pin.entry);
    return stack[(stack.indexOf(chosen) + 1) % stack.length];
  }
}

// Gives the boxes, as left, top, width and height, that a pin's label may take: above, below, right and left.
function labelPlaces({ pixel: [x, y], width: textWidth }) {
  const [width, height, gap] = [textWidth + 4, LABEL_HEIGHT_PX, PIN_RADIUS_PX + 3];
  const corners = [[-width / 2, -gap - height], [-width / 2, gap], [gap, -height / 2], [-gap - width, -height / 2]];
  return corners.map(([dx, dy]) => [x + dx, y + dy, width, height]);
}
