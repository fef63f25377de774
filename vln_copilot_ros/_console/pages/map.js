// The map, in metres. The map's y points up and the page's down, so each y is negated.

const STOREY_M = 1.5;
const WALL_GAP_M = 0.25;  // Neighbouring ranges that end this near each other lie on one wall.
const MAX_RANGE_M = 7;
const atlas = { places: [], outlines: [], rooms: [], objects: [], home: "" };
let drive = { pose: null, route: [], chances: {} };
let view = null;  // The centre and the metres in a pixel, once the user has moved the map.
let chosen = "";
let onPlaceTapped = () => {};

const point = ([x, y]) => `${x.toFixed(2)},${(-y).toFixed(2)}`;
const placeOf = (id) => atlas.places.find((place) => place.id === id);

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Text is laid out at a usual size and then scaled, since browsers round tiny fonts.
function label([x, y], text, belowPx) {
  const element = shape("text", { y: belowPx }, text);
  element.style.transform = `translate(${x}px, ${-y}px) scale(var(--scale))`;
  return element;
}

// The height of the known place that is nearest to the robot's, whose storey is the one shown.
function storeyHeight() {
  const gap = (z) => Math.abs(z - (drive.pose?.[2] ?? 0));
  return atlas.places.map((place) => place.at[2]).reduce((a, b) => (gap(b) < gap(a) ? b : a), Infinity);
}

function hitsOf({ at, cm }) {
  return cm.map((range, degree) => {
    const [metres, angle] = [Math.min(range / 100, MAX_RANGE_M), (degree * Math.PI) / 180];
    const hit = [at[0] + metres * Math.cos(angle), at[1] + metres * Math.sin(angle)];
    return Object.assign(hit, { isWall: metres > 0 && metres < MAX_RANGE_M, isKnown: metres > 0 });
  });
}

function wallPath(hits) {
  const segments = hits.map((hit, i) => {
    const before = hits.at(i - 1);
    const isJoined = Math.hypot(hit[0] - before[0], hit[1] - before[1]) < WALL_GAP_M;
    return hit.isWall && before.isWall && isJoined ? `M${point(before)}L${point(hit)}` : "";
  });
  return segments.join("");
}

function drawMap() {
  const height = storeyHeight();
  const isShown = (at) => Math.abs(at[2] - height) < STOREY_M;
  const places = atlas.places.filter((place) => isShown(place.at));
  const byId = new Map(places.map((place) => [place.id, place]));
  const outlines = atlas.outlines.filter((outline) => isShown(outline.at)).map(hitsOf);
  const floors = outlines.map((hits) => hits.filter((hit) => hit.isKnown).map(point).join(" "));
  $("#floor").replaceChildren(...floors.map((points) => shape("polygon", { points })));
  $("#walls").replaceChildren(...outlines.map((hits) => shape("path", { d: wallPath(hits) })));
  const ways = places.flatMap((place) =>
    place.ways.filter((id) => byId.has(id)).map((id) => `M${point(place.at)}L${point(byId.get(id).at)}`));
  $("#ways").replaceChildren(shape("path", { d: ways.join("") }));
  $("#places").replaceChildren(...places.map(drawPlace));
  $("#objects").replaceChildren(...atlas.objects.flatMap(({ name, at }) => [
    shape("rect", { x: at[0] - 0.07, y: -at[1] - 0.07, width: 0.14, height: 0.14, rx: 0.03 }),
    label(at, name, 16),
  ]));
  $("#labels").replaceChildren(...atlas.rooms.flatMap((room) => {
    const own = room.places.filter((id) => byId.has(id)).map((id) => byId.get(id).at);
    const mean = (axis) => own.reduce((sum, at) => sum + at[axis], 0) / own.length;
    return own.length ? [label([mean(0), mean(1)], capital(room.label.replace(/^the /, "")), -18)] : [];
  }));
  $("#blank").hidden = places.length > 0;
  fitView();
}

function drawPlace(place) {
  const states = { frontier: !place.mapped, home: place.id === atlas.home, closed: place.rule, chosen: place.id === chosen };
  const dot = shape("circle", {
    cx: place.at[0], cy: -place.at[1], r: 0.1, tabindex: 0, role: "button", "data-place": place.id,
    "aria-label": place.name || place.room || "a place",
    class: Object.keys(states).filter((state) => states[state]).join(" "),
  });
  dot.onclick = () => onPlaceTapped(place.id);
  dot.onkeydown = (event) => event.key === "Enter" && onPlaceTapped(place.id);
  return dot;
}

function drawDrive() {
  const { pose, route, chances } = drive;
  $("#robot").setAttribute("visibility", pose ? "visible" : "hidden");
  if (pose) $("#robot").setAttribute("transform", `translate(${point(pose)}) rotate(${(-pose[3] * 180) / Math.PI})`);
  const likely = Object.entries(chances).filter(([id, chance]) => chance >= 0.03 && placeOf(id));
  const distance = (at) => Math.hypot(at[0] - pose[0], at[1] - pose[1]);
  const gaps = pose ? route.map(distance) : [];
  const ahead = route.slice(Math.max(gaps.indexOf(Math.min(...gaps)), 0));
  $("#plan").replaceChildren(
    shape("polyline", { points: [pose, ...ahead, drive.object].filter(Boolean).map(point).join(" ") }),
    ...likely.flatMap(([id, chance]) => {
      const { at } = placeOf(id);
      const halo = shape("circle", { cx: at[0], cy: -at[1], r: 0.15 + 0.4 * Math.sqrt(chance) });
      return [halo, label(at, `${Math.round(100 * chance)}%`, 22)];
    }),
  );
  if (!atlas.places.length) fitView();
}

// Rings the things that a search or a reply points to.
function markObjects(sightings) {
  const known = sightings.filter((sighting) => sighting.object);
  $("#marks").replaceChildren(...known.map(({ object: [x, y] }) => shape("circle", { cx: x, cy: -y, r: 0.35 })));
}

function currentView() {
  if (view) return view;
  const { width, height } = $("#map").getBoundingClientRect();
  const boxes = [$("#walls"), $("#ways")].map((layer) => layer.getBBox()).filter((box) => box.width);
  if (!boxes.length) boxes.push({ x: drive.pose?.[0] ?? 0, y: -(drive.pose?.[1] ?? 0), width: 0, height: 0 });
  const [left, top] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])));
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  const bottom = Math.max(...boxes.map((box) => box.y + box.height));
  const scale = Math.max((right - left + 1.5) / width, (bottom - top + 1.5) / height, 9 / Math.min(width, height));
  return { x: (left + right) / 2, y: (top + bottom) / 2, scale };
}

function fitView() {
  const { width, height } = $("#map").getBoundingClientRect();
  if (!width || !height) return;
  const { x, y, scale } = currentView();
  $("#map").setAttribute("viewBox", [x - (width * scale) / 2, y - (height * scale) / 2, width * scale, height * scale].join(" "));
  $("#map").style.cssText = `--scale: ${scale}; --px: ${scale}px`;
}

function zoom(factor) {
  const now = currentView();
  view = factor ? { ...now, scale: Math.min(Math.max(now.scale / factor, 0.002), 1) } : null;
  fitView();
}

let dragged = null;
$("#map").onpointerdown = (event) => (dragged = { from: event, view: currentView() });
$("#map").onpointermove = (event) => {
  if (!dragged || !event.buttons || event.pointerId !== dragged.from.pointerId) return;
  const [dx, dy] = [event.clientX - dragged.from.clientX, event.clientY - dragged.from.clientY];
  if (Math.hypot(dx, dy) < 6) return;
  const { x, y, scale } = dragged.view;
  view = { x: x - dx * scale, y: y - dy * scale, scale };
  fitView();
};
$("#map").addEventListener("wheel", (event) => zoom(Math.exp(-event.deltaY / 500)), { passive: true });
for (const button of $("#zoom").children) button.onclick = () => zoom(Number(button.dataset.by));
new ResizeObserver(fitView).observe($("#stage"));

on("map", (part) => {
  Object.assign(atlas, part);
  drawMap();
  drawDrive();
});
on("drive", (part) => {
  drive = part;
  drawDrive();
  $("#camera figcaption").textContent = capital(part.caption);
});
on("camera", (jpeg) => {
  const image = $("#camera img");
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(jpeg);
  $("#camera").hidden = false;
});
