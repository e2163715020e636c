import { openReader } from "./reader.js";

const status = document.querySelector("[role=status]");
const opening = fetch("model.onnx").then(async (response) => {
  if (!response.ok) throw new Error("copy a mobile-int8 bundle's model.onnx beside this page");
  return openReader(new Uint8Array(await response.arrayBuffer()));
});
opening.then(
  () => (status.textContent = "Ready."),
  (error) => (status.textContent = `The model did not load: ${error.message}`),
);

function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

async function show(files) {
  const read = await opening;
  for (const file of files) {
    const item = element("li");
    try {
      const { text, confidence, milliseconds } = await read(file);
      item.dataset.milliseconds = milliseconds;
      item.append(
        element("img", { src: URL.createObjectURL(file), alt: file.name }),
        element("output", { textContent: text }),
        element("small", { textContent: `${confidence.toFixed(2)}, ${milliseconds.toFixed(1)} ms` }),
      );
    } catch (error) {
      item.textContent = `${file.name}: ${error.message}`;
    }
    document.querySelector("ol").append(item);
  }
}

// One session runs one call at a time.
let queue = Promise.resolve();
const enqueue = (files) => (queue = queue.then(() => show(files)).catch(() => {}));
document.querySelector("input").addEventListener("change", (event) => enqueue([...event.target.files]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  enqueue([...event.dataTransfer.files]);
});
