// The map from above: x to the right and y up. SVG has single precision, so it gets metres from the map's middle.

function svg(parent, tag, attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

class MapView {
  constructor(pane, { map, path }, places) {
    Object.assign(this, { pane, pins: [] });
    const corners = map ? [map.corner, map.corner.map((low, axis) => low + map.size[axis])] : [];
    const all = [...corners, ...path.flat(), ...places];
    const [low, high] = [Math.min, Math.max].map((pick) => [0, 1].map((i) => all.reduce((m, p) => pick(m, p[i]), all[0][i])));
    this.middle = low.map((value, axis) => (value + high[axis]) / 2);
    this.extent = low.map((value, axis) => high[axis] - value + 3);
    this.ground = pane.querySelector("#ground");
    if (map) {
      const [x, y] = this.local([corners[0][0], corners[1][1]]);
      svg(this.ground, "image", { href: map.url, x, y, width: map.size[0], height: map.size[1] });
    }
    for (const segment of path) svg(this.ground, "polyline", { points: segment.map((at) => this.local(at)).join(" ") });
    if (path.length) this.pin(path[0][0], "start", 4), this.pin(path.at(-1).at(-1), "end", 4);

    const drag = (dx, dy) => this.show(this.scale, this.x + dx, this.y + dy);
    const zoom = (factor, x, y) => this.show(this.scale * factor, x + (this.x - x) * factor, y + (this.y - y) * factor);
    onGestures(pane.querySelector("#map"), drag, zoom);
    pane.querySelector("#fit").onclick = () => this.fit();
    new ResizeObserver(() => this.fit()).observe(pane);
  }

  local([x, y]) {
    return [x - this.middle[0], this.middle[1] - y];
  }

  pin(at, text, radius) {
    const group = svg(this.pane.querySelector("#pins"), "g");
    svg(group, "circle", { r: radius });
    svg(group, "text", { y: -radius - 6, "text-anchor": "middle" }).textContent = text;
    this.pins.push([group, this.local(at)]);
    return group;
  }

  fit() {
    const { clientWidth: width, clientHeight: height } = this.pane;
    this.show(Math.min(width / this.extent[0], height / this.extent[1]), width / 2, height / 2);
  }

  bringIntoView(at) {
    const [x, y] = this.local(at).map((metres) => metres * this.scale);
    const { clientWidth: width, clientHeight: height } = this.pane;
    const outside = this.x + x < 0 || this.x + x > width || this.y + y < 0 || this.y + y > height;
    if (outside) this.show(this.scale, width / 2 - x, height / 2 - y);
  }

  // `scale` is in pixels a metre, and x and y are the pixel of the map's middle.
  show(scale, x, y) {
    if (scale > 1000 || scale < 1e-5) return;
    Object.assign(this, { scale, x, y });
    this.ground.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    for (const [group, at] of this.pins) group.setAttribute("transform", `translate(${x + at[0] * scale} ${y + at[1] * scale})`);
    const decade = 10 ** Math.floor(Math.log10(150 / scale));
    const metres = decade * [5, 2, 1].find((times) => times * decade * scale <= 150.01);
    const bar = this.pane.querySelector("#scale");
    bar.style.width = `${metres * scale}px`;
    bar.textContent = `${+metres.toPrecision(1)} m`;
  }
}
