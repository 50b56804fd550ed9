// Calls drag(dx, dy) and zoom(factor, x, y), in the element's pixels, for a mouse or for fingers.
function onGestures(element, drag, zoom) {
  const pointers = new Map();
  const zoomAt = (factor, event) => {
    const { left, top } = element.getBoundingClientRect();
    zoom(factor, event.clientX - left, event.clientY - top);
  };
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
  element.addEventListener("pointerdown", (event) => pointers.set(event.pointerId, event));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
  addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const other = [...pointers.values()].find((one) => one !== before);
    pointers.set(event.pointerId, event);
    const middle = other && { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
    drag((event.clientX - before.clientX) / pointers.size, (event.clientY - before.clientY) / pointers.size);
    if (other) zoomAt(distance(event, other) / distance(before, other), middle);
  });
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomAt(Math.exp(-Math.max(-150, Math.min(event.deltaY * (event.deltaMode ? 40 : 1), 150)) / 500), event);
  });
}
