// Decoding and scaling as edgeocr does them. A canvas's own scaling differs between browsers.

/** Grey, RGB or BGR bytes, row by row, on white where the image is transparent. */
export async function pixelsOf(file, colour) {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
  const { width, height } = bitmap;
  const canvas = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  canvas.fillStyle = "white";
  canvas.fillRect(0, 0, width, height);
  canvas.drawImage(bitmap, 0, 0);
  const rgba = canvas.getImageData(0, 0, width, height).data;
  const channels = colour === "grey" ? 1 : 3;
  const data = new Uint8Array(width * height * channels);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const [r, g, b] = [rgba[4 * pixel], rgba[4 * pixel + 1], rgba[4 * pixel + 2]];
    if (channels === 1) data[pixel] = (9798 * r + 19235 * g + 3735 * b + 16384) >> 15;
    else data.set(colour === "rgb" ? [r, g, b] : [b, g, r], 3 * pixel);
  }
  return { data, width, height, channels };
}

/** To this height with the aspect kept: averaged if it shrinks by over half, or else bilinear. */
export function resized(image, height) {
  const width = Math.max(1, roundHalfEven((image.width * height) / image.height));
  const { channels } = image;
  const averages = image.height > 2 * height;
  const taps = averages ? areaTaps : linearTaps;
  const [columns, rows] = [taps(image.width, width), taps(image.height, height)];
  const data = new Uint8Array(width * height * channels);
  let at = 0;
  for (const row of rows) {
    for (const column of columns) {
      for (let channel = 0; channel < channels; channel++) {
        let total = 0;
        for (const [y, down] of row) {
          let sum = 0;
          for (const [x, across] of column) sum += across * image.data[(y * image.width + x) * channels + channel];
          // OpenCV's bilinear is in fixed point, and drops these bits on the way.
          total += averages ? down * sum : (down * (sum >> 4)) >> 16;
        }
        data[at++] = averages ? roundHalfEven(total) : (total + 2) >> 2;
      }
    }
  }
  return { data, width, height, channels };
}

function roundHalfEven(value) {
  return value % 1 === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

/** For each output pixel, its two source pixels with weights out of 2048. */
function linearTaps(from, to) {
  return Array.from({ length: to }, (_, index) => {
    const centre = Math.fround(((index + 0.5) * from) / to - 0.5);
    const first = Math.floor(centre);
    const weight = roundHalfEven((centre - first) * 2048);
    return [[Math.max(first, 0), 2048 - weight], [Math.min(first + 1, from - 1), weight]];
  });
}

/** For each output pixel, the source pixels under it with the shares that they cover. */
function areaTaps(from, to) {
  return Array.from({ length: to }, (_, index) => {
    const [start, end] = [(index * from) / to, ((index + 1) * from) / to];
    const taps = [];
    for (let pixel = Math.floor(start); pixel < end; pixel++) {
      taps.push([pixel, (Math.min(end, pixel + 1) - Math.max(start, pixel)) / (end - start)]);
    }
    return taps;
  });
}
