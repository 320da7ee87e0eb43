// Shows a stack's slices as they are stored, with window, level, zoom and pan.
import { call, onKeys } from "./common.js";

const screen = document.getElementById("screen");
const canvas = screen.querySelector("canvas");
const stacks = JSON.parse(screen.dataset.stacks ?? "[]");
const picker = document.getElementById("stack");
const source = document.createElement("canvas");
const cache = new Map();
let number, stack, volume, index, pixels, level, width, zoom, pan;

const clamp = (value, count) => Math.min(count - 1, Math.max(0, value));
const label = (id, text) => (document.getElementById(id).textContent = text);

function load(slice) {
  const url = `/api/series/${screen.closest("main").dataset.series}/slices/${number}/${volume}/${slice}`;
  if (cache.size > 200) cache.clear();
  if (!cache.has(url)) {
    const loading = call(url).then(async (response) => new Float32Array(await response.arrayBuffer()));
    loading.catch(() => cache.delete(url));
    cache.set(url, loading);
  }
  return cache.get(url);
}

async function show() {
  const wanted = [number, volume, index].join();
  const place = `Slice ${index + 1} of ${stack.shape[2]}` + (stack.volumes > 1 ? `, volume ${volume + 1} of ${stack.volumes}` : "");
  const loaded = await load(index).catch((error) => error);
  if (wanted !== [number, volume, index].join()) return;
  pixels = loaded instanceof Error ? null : loaded;
  draw();
  label("position", pixels ? place : `${place} cannot be shown: ${loaded.message}`);
  for (const step of [1, -1, 2, -2]) load(clamp(index + step, stack.shape[2]));
}

function draw() {
  [canvas.width, canvas.height] = [screen.clientWidth, screen.clientHeight].map((side) => side * devicePixelRatio);
  if (!pixels) return;
  if (!width) {
    const sorted = pixels.filter((_, at) => at % 7 === 0).sort();
    const [low, high] = [0.005, 0.995].map((share) => sorted[Math.floor(share * sorted.length)]);
    [level, width] = [(low + high) / 2, high - low || 1];
  }
  const [rows, columns] = stack.shape;
  const image = new ImageData(columns, rows);
  const [data, low, gain] = [image.data, level - width / 2, 255 / width];
  for (let at = 0; at < pixels.length; at++) {
    data[4 * at] = data[4 * at + 1] = data[4 * at + 2] = (pixels[at] - low) * gain;
    data[4 * at + 3] = 255;
  }
  [source.width, source.height] = [columns, rows];
  source.getContext("2d").putImageData(image, 0, 0);
  const [high, wide] = [rows * stack.spacing_mm[0], columns * stack.spacing_mm[1]];
  const scale = zoom * Math.min(canvas.width / wide, canvas.height / high);
  const [left, top] = [(canvas.width - wide * scale) / 2 + pan[0], (canvas.height - high * scale) / 2 + pan[1]];
  canvas.getContext("2d").drawImage(source, left, top, wide * scale, high * scale);
  const brief = (value) => Number(value.toPrecision(3));
  label("window", `W ${brief(width)} L ${brief(level)} · ${Math.round(100 * zoom)}%`);
}

function reset() {
  [width, zoom, pan] = [0, 1, [0, 0]];
}

function open(chosen) {
  [number, stack, pixels] = [chosen, stacks[chosen], null];
  [volume, index] = [stack.typical_volume, Math.floor(stack.shape[2] / 2)];
  screen.querySelectorAll(".marker").forEach((marker, side) => (marker.textContent = stack.markers[side]));
  if (picker) picker.value = chosen;
  reset();
  show();
}

const scroll = (step) => ((index = clamp(index + step, stack.shape[2])), show());
const turn = (step) => ((volume = clamp(volume + step, stack.volumes)), show());
const magnify = (factor) => ((zoom = Math.min(16, Math.max(0.5, zoom * factor))), draw());

function drag({ buttons, shiftKey, movementX, movementY }) {
  if (!buttons) return;
  if (shiftKey || buttons & 4) pan = [pan[0] + movementX * devicePixelRatio, pan[1] + movementY * devicePixelRatio];
  else [width, level] = [width * Math.exp(movementX / 200), level + (movementY * width) / 300];
  draw();
}

function wheel(event) {
  event.preventDefault();
  if (event.ctrlKey) magnify(event.deltaY < 0 ? 1.1 : 1 / 1.1);
  else scroll(Math.sign(event.deltaY));
}

if (stacks.length) {
  open(Math.min(Number(screen.dataset.first), stacks.length - 1));
  picker?.addEventListener("change", () => (open(Number(picker.value)), picker.blur()));
  screen.addEventListener("pointermove", drag);
  screen.addEventListener("wheel", wheel, { passive: false });
  new ResizeObserver(draw).observe(screen);
  onKeys({
    ArrowDown: () => scroll(1),
    ArrowUp: () => scroll(-1),
    ArrowRight: () => turn(1),
    ArrowLeft: () => turn(-1),
    "+": () => magnify(1.25),
    "=": () => magnify(1.25),
    "-": () => magnify(0.8),
    0: () => (reset(), draw()),
  });
}

// A figure covers the slice until it is clicked again.
for (const figure of document.querySelectorAll(".figures figure")) {
  const enlarge = () => {
    const before = screen.querySelector(".enlarged");
    const large = figure.querySelector("img").cloneNode();
    before?.remove();
    if (before?.src === large.src) return;
    Object.assign(large, { className: "enlarged", style: "background: black", onclick: () => large.remove() });
    screen.append(large);
  };
  figure.addEventListener("click", enlarge);
  figure.addEventListener("keydown", ({ key }) => key === "Enter" && enlarge());
}
