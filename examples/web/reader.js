// Reads line images with a mobile-int8 graph. docs/mobile.md has the contract that this follows.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { pixelsOf, resized } from "./pixels.js";

const FORMAT = 1;
const MAX_ASPECT = 2000;

/** Gives a function from an image file to its text, confidence and milliseconds. */
export async function openReader(model) {
  const { format, classes, spec } = JSON.parse(metadata(model).edgeocr ?? "{}");
  if (format !== FORMAT) throw new Error(`it is not a mobile-int8 graph of format ${FORMAT}`);
  if (spec.task === "page" || spec.resampler !== "area" || spec.rounding !== "nearest") {
    throw new Error("this example scales lines only as edgeocr's own line models want them");
  }
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model);

  async function readPiece(line, left, width) {
    const { height, channels } = line;
    const pixels = new Uint8Array(height * width * channels);
    for (let y = 0; y < height; y++) {
      const start = (y * line.width + left) * channels;
      pixels.set(line.data.subarray(start, start + width * channels), y * width * channels);
    }
    const outputs = await session.run({ pixels: new ort.Tensor(pixels, [1, height, width, channels]) });
    const padded = spec.widths.find((bucket) => bucket >= width);
    return decoded(outputs, padded, spec, classes).map((each) => ({ ...each, x: each.x + left }));
  }

  return async (file) => {
    const image = await pixelsOf(file, spec.colour);
    if (image.width > MAX_ASPECT * image.height) throw new Error("it is too wide for a line");
    const start = performance.now();
    const line = resized(image, spec.height);
    const widest = spec.widths.at(-1);
    const overlap = Math.min(4 * spec.height, widest >> 1);
    let characters = [];
    for (let left = 0; left === 0 || left < line.width - overlap; left += widest - overlap) {
      const piece = await readPiece(line, left, Math.min(widest, line.width - left));
      characters = left ? joined(characters, piece, left + overlap / 2, spec.height / 2) : piece;
    }
    while (characters.at(0)?.text.trim() === "") characters.shift();
    while (characters.at(-1)?.text.trim() === "") characters.pop();
    return {
      text: characters.map((each) => each.text).join(""),
      confidence: characters.length ? Math.min(...characters.map((each) => each.confidence)) : 0,
      milliseconds: performance.now() - start,
    };
  };
}

function decoded({ ids, confidences, positions }, width, spec, classes) {
  const characters = [];
  for (const [step, id] of ids.data.entries()) {
    const confidence = confidences.data[step];
    if (id === spec.blank) {
      if (spec.task === "attention") break;
    } else if (spec.task === "ctc" && id === ids.data[step - 1]) {
      characters.at(-1).confidence = Math.max(characters.at(-1).confidence, confidence);
    } else {
      const x = positions?.data[step] ?? ((step + 0.5) * width) / ids.data.length;
      characters.push({ text: classes[id], confidence, x });
    }
  }
  return characters;
}

/** Changes over at a character near the middle of the overlap that both pieces read. */
function joined(before, after, middle, tolerance) {
  const byDistance = before.toSorted((a, b) => Math.abs(a.x - middle) - Math.abs(b.x - middle));
  for (const ours of byDistance.slice(0, 4)) {
    const theirs = after.findIndex(({ text, x }) => text === ours.text && Math.abs(x - ours.x) <= tolerance);
    if (theirs >= 0) return [...before.slice(0, before.indexOf(ours)), ...after.slice(theirs)];
  }
  return [...before.filter(({ x }) => x < middle), ...after.filter(({ x }) => x >= middle)];
}

/** onnxruntime-web does not give a model's metadata, which is field 14 of the ONNX file. */
function metadata(model) {
  const entries = fields(model)
    .filter(([number]) => number === 14)
    .map(([, entry]) => fields(entry).map(([, bytes]) => new TextDecoder().decode(bytes)));
  return Object.fromEntries(entries);
}

/** The number and bytes of each field of a protobuf message that is not an integer. */
function fields(message) {
  let at = 0;
  const integer = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (!(message[at++] & 128)) return value;
    }
  };
  const found = [];
  while (at < message.length) {
    const [key, value] = [integer(), integer()];
    if (key % 8 === 2) found.push([key >> 3, message.subarray(at, (at += value))]);
  }
  return found;
}
