// The map from above: x to the right and y up. SVG has single precision, so it gets metres from the map's middle.

const PATH_COLOURS = ["#e6eaf0", "#6fe3e1", "#c8e66a", "#b9a3ff", "#ffb38a"];
const TICK_SPACING_PX = 70;

class MapView {
  // `onPick` is called with the entry whose pin was clicked.
  constructor(pane, { maps, runs, legend }, places, onPick) {
    const part = (id) => pane.querySelector(`#${id}`);
    Object.assign(this, { frame: part("map-frame"), ground: part("ground"), axes: part("axes"), legend: part("legend") });
    this.pins = new Pins(part("pins"), part("labels"));
    const corners = maps.flatMap(({ corner, size }) => [corner, corner.map((low, axis) => low + size[axis])]);
    const all = [...corners, ...runs.flatMap((run) => run.path.flat()), ...places];
    const [low, high] = [Math.min, Math.max].map((pick) => [0, 1].map((i) => all.reduce((m, p) => pick(m, p[i]), all[0][i])));
    this.middle = low.map((value, axis) => (value + high[axis]) / 2);
    this.extent = low.map((value, axis) => 1.1 * (high[axis] - value) + 1);

    for (const { url, corner, size } of maps) {
      const [x, y] = this.local([corner[0], corner[1] + size[1]]);
      svg(this.ground, "image", { href: url, x, y, width: size[0], height: size[1] });
    }
    for (const [name, fill] of Object.entries(legend)) svg(this.explain(name), "rect", { x: -8, y: -8, width: 16, height: 16, fill, stroke: "#667080" });
    runs.forEach((run, index) => this.drawPath(run.path, runs.length > 1 ? run.name : "", PATH_COLOURS[index % PATH_COLOURS.length]));
    for (const name of ["confirmed", "unconfirmed", "demoted", "accepted", "rejected"]) drawPin(this.explain(name), name);

    let draggedPx = 0;
    const drag = (dx, dy) => {
      draggedPx += Math.hypot(dx, dy);
      this.show(this.scale, this.x + dx, this.y + dy);
    };
    const zoom = (factor, x, y) => this.show(this.scale * factor, x + (this.x - x) * factor, y + (this.y - y) * factor);
    onGestures(part("map"), drag, zoom);
    part("map").onpointerdown = () => (draggedPx = 0);
    part("map").onclick = ({ target, clientX, clientY }) => {
      const { left, top } = this.frame.getBoundingClientRect();
      const entry = draggedPx < 8 && this.pins.pick(target, [clientX - left, clientY - top], this.chosen);
      if (entry) onPick(entry);
    };
    part("fit").onclick = () => this.fit();
    new ResizeObserver(() => this.fit()).observe(this.frame);
    this.fit();
  }

  // Adds a line to the legend, and gives the SVG in which to draw its symbol.
  explain(name) {
    const item = add(this.legend, "li", name);
    const symbol = document.createElementNS(this.ground.namespaceURI, "svg");
    symbol.setAttribute("viewBox", "-11 -11 22 22");
    item.prepend(symbol);
    return symbol;
  }

  drawPath(segments, name, stroke) {
    if (!segments.length) return;
    for (const segment of segments) svg(this.ground, "polyline", { points: segment.map((at) => this.local(at)).join(" "), stroke });
    this.pins.add(segments[0][0], "start", stroke);
    this.pins.add(segments.at(-1).at(-1), "end", stroke);
    svg(this.explain(name || "path"), "polyline", { points: "-10,0 10,0", stroke });
  }

  local([x, y]) {
    return [x - this.middle[0], this.middle[1] - y];
  }

  pixelOf(at) {
    const [x, y] = this.local(at);
    return [this.x + x * this.scale, this.y + y * this.scale];
  }

  get size() {
    return [this.frame.clientWidth, this.frame.clientHeight];
  }

  fit() {
    const [width, height] = this.size;
    this.show(Math.min(width / this.extent[0], height / this.extent[1]), width / 2, height / 2);
  }

  bringIntoView(at) {
    const [[x, y], [width, height]] = [this.pixelOf(at), this.size];
    if (x < 0 || x > width || y < 0 || y > height) this.show(this.scale, this.x + width / 2 - x, this.y + height / 2 - y);
  }

  highlight(chosen) {
    this.chosen = chosen;
    this.pins.layOut((at) => this.pixelOf(at), this.size, chosen);
  }

  // `scale` is in pixels a metre, and x and y are the pixel of the map's middle.
  show(scale, x, y) {
    if (scale > 1000 || scale < 1e-5) return;
    Object.assign(this, { scale, x, y });
    this.ground.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.drawAxes();
    this.highlight(this.chosen);
  }

  drawAxes() {
    const [width, height] = this.size;
    const decade = 10 ** Math.floor(Math.log10(TICK_SPACING_PX / this.scale));
    const step = decade * [1, 2, 5, 10].find((times) => times * decade * this.scale >= TICK_SPACING_PX);
    // Gives the multiples of the step from `least` metres to `pixels` further on.
    const ticks = (least, pixels) =>
      Array.from({ length: Math.ceil(pixels / this.scale / step) }, (_, i) => +((Math.ceil(least / step) + i) * step).toFixed(2));
    const write = (text, attributes) => (svg(this.axes, "text", attributes).textContent = text);
    this.axes.replaceChildren();
    for (const metres of ticks(this.middle[0] - this.x / this.scale, width)) {
      const [x] = this.pixelOf([metres, 0]);
      svg(this.axes, "path", { d: `M${x} 0V${height}` });
      if (x > 30 && x < width - 70) write(metres, { class: "x", x, y: height - 6, "text-anchor": "middle" });
    }
    for (const metres of ticks(this.middle[1] - (height - this.y) / this.scale, height)) {
      const [, y] = this.pixelOf([0, metres]);
      svg(this.axes, "path", { d: `M0 ${y}H${width}` });
      if (y > 32 && y < height - 26) write(metres, { class: "y", x: 6, y: y + 4 });
    }
    write("x (m)", { x: width - 6, y: height - 6, "text-anchor": "end" });
    write("y (m)", { x: 6, y: 16 });
  }
}
