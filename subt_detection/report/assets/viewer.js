// One find's points and box, to turn and zoom. Coordinates are metres from the box's centre, with z up.

class Viewer {
  constructor(canvas) {
    this.canvas = canvas;
    const turn = (dx, dy) => {
      this.azimuth += dx / 120;
      this.elevation = Math.max(-0.3, Math.min(this.elevation + dy / 120, Math.PI / 2));
      this.draw();
    };
    const zoom = (factor) => {
      this.zoom = Math.max(0.3, Math.min(this.zoom * factor, 8));
      this.draw();
    };
    onGestures(canvas, turn, zoom);
    new ResizeObserver(() => this.entry && this.draw()).observe(canvas);
  }

  show(entry) {
    const bytes = Uint8Array.from(atob(entry.points_mm), (character) => character.charCodeAt(0));
    const millimetres = new Int16Array(bytes.buffer);
    const [cos, sin] = [Math.cos(entry.yaw), Math.sin(entry.yaw)];
    this.points = []; // along the box's own axes
    for (let i = 0; i < millimetres.length; i += 3) {
      const [x, y, z] = [0, 1, 2].map((axis) => millimetres[i + axis] / 1000);
      this.points.push([x * cos + y * sin, y * cos - x * sin, z]);
    }
    Object.assign(this, { entry, azimuth: 0.5, elevation: 0.55, zoom: 1 });
    this.draw();
  }

  // Gives a point's pixel, and its depth.
  projection(width, height) {
    const radius = Math.hypot(...this.entry.size) / 2 + 0.2;
    const [scale, distance] = [(this.zoom * Math.min(width, height)) / (2 * radius), 3 * radius + 2];
    const [cos, sin] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const [level, steep] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    return ([x, y, z]) => {
      const [right, ahead] = [x * cos - y * sin, x * sin + y * cos];
      const [up, depth] = [z * level + ahead * steep, ahead * level - z * steep];
      const size = (scale * distance) / (distance + depth);
      return [width / 2 + right * size, height / 2 - up * size, depth];
    };
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [project, half] = [this.projection(width, height), this.entry.size.map((side) => side / 2)];
    const line = (from, to, style) => {
      pen.strokeStyle = style;
      pen.beginPath();
      for (const end of [from, to]) pen.lineTo(...project(end).slice(0, 2));
      pen.stroke();
    };

    const reach = Math.ceil((Math.max(half[0], half[1]) + 0.4) * 4) / 4;
    for (let at = -reach; at <= reach; at += 0.25) {
      line([at, -reach, -half[2]], [at, reach, -half[2]], "#242b35");
      line([-reach, at, -half[2]], [reach, at, -half[2]], "#242b35");
    }
    const dot = Math.min(2.5 * Math.sqrt(this.zoom), 5);
    for (const [point, [x, y]] of this.points.map((one) => [one, project(one)]).sort((a, b) => b[1][2] - a[1][2])) {
      const own = point.every((value, axis) => Math.abs(value) <= half[axis] + 0.03);
      const share = Math.max(0, Math.min(point[2] / half[2] / 2 + 0.5, 1)); // of the box's height, which shows the shape
      pen.fillStyle = own ? `hsl(${230 - 180 * share} 85% 62%)` : "#667080";
      pen.fillRect(x - dot / 2, y - dot / 2, own ? dot : dot * 0.7, own ? dot : dot * 0.7);
    }
    const corner = (bits) => half.map((side, axis) => ((bits >> axis) & 1 ? side : -side));
    for (let bits = 0; bits < 8; bits++) {
      for (const bit of [1, 2, 4]) if (!(bits & bit)) line(corner(bits), corner(bits | bit), this.entry.colour);
    }
    if (!this.points.length) {
      Object.assign(pen, { fillStyle: "#9aa5b4", font: "14px system-ui", textAlign: "center" });
      pen.fillText("No points were saved with this find.", width / 2, 24);
    }
  }
}
