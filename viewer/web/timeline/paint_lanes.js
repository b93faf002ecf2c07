// Draws the bands, rows and counters, and says what lies under the pointer.

import { shown } from "../../../report/web/elements.js";
import { counted, formatted } from "../../../report/web/units.js";
import { GUTTER, exactTime } from "./camera.js";
import { STATES } from "./model.js";

/** @typedef {import("./painter.js").Painter} LanePainter @typedef {import("./layout.js").Line} PaintedLine */

const HUES = [214, 28, 152, 330, 262, 48, 190, 4, 96, 236, 172, 296];
const CHARACTER_WIDTH = 6;

/** A name always has the same colour, whatever its numbers. @param {string} name */
function hueOf(name) {
  let hash = 0;
  for (const character of name.slice(0, 200).replace(/[\s#_]*\d+$/, "")) hash = (Math.imul(hash, 31) + character.charCodeAt(0)) >>> 0;
  return HUES[hash % HUES.length];
}

/** @type {WeakMap<string[], { style: string, colours: string[] }>} */
const palettes = new WeakMap();

/** What a search does not match is grey. @param {LanePainter} painter @param {string[]} names */
function paletteOf({ view: { search }, theme }, names) {
  const style = JSON.stringify([search, theme.isDark]);
  const known = palettes.get(names);
  if (known?.style === style) return known.colours;
  const wanted = search.text.toLowerCase();
  const colours = names.map((name) => {
    if (!(search.is_kernel ? name === search.text : name.toLowerCase().includes(wanted))) return theme.idle;
    return theme.isDark ? `hsl(${hueOf(name)} 42% 40%)` : `hsl(${hueOf(name)} 68% 76%)`;
  });
  palettes.set(names, { style, colours });
  return colours;
}

/** The time at which a column of a picture begins. @param {Stretch} picture @param {number} column */
const timeOfColumn = ({ start, end, columns }, column) => start + ((end - start) * column) / columns;

/** @param {Stretch} picture @param {number} time */
const columnOfTime = ({ start, end, columns }, time) => ((time - start) / (end - start)) * columns;

/** @param {LanePainter} painter @param {PaintedLine} line */
export function paintLine(painter, line) {
  (line.strips ? paintBand : line.row === undefined ? paintCounter : paintRow)(painter, line);
}

/** @param {LanePainter} painter @param {PaintedLine} line */
function paintBand({ brush, frames, view: { camera, model }, theme }, { key, top, height }) {
  const picture = frames.bands.get(key);
  if (!picture) return;
  const span = model.strips[picture.strip].span;
  if (!span && height >= 14) Object.assign(brush, { fillStyle: theme.muted }).fillText("No GPU work", GUTTER + 8, top + height / 2);
  if (!span) return;
  const [start, end] = [Math.max(span[0], picture.start, camera.start), Math.min(span[1], picture.end, camera.end)];
  if (start >= end) return;
  const [from, to] = [columnOfTime(picture, start), columnOfTime(picture, end)];
  const gap = height >= 14 ? 2 : height >= 5 ? 1 : 0;
  brush.drawImage(picture.atlas, from, picture.top, to - from, picture.height, camera.x(start), top + gap / 2, Math.max(1, camera.x(end) - camera.x(start)), height - gap);
}

/** Events that share a column are as tall as the share of it that they fill. @param {LanePainter} painter @param {PaintedLine} line */
function paintRow(painter, { key, top, height }) {
  const { brush, frames, view: { camera }, theme } = painter;
  const picture = frames.rows.get(key);
  if (!picture) return;
  const { events, crowds, names } = picture;
  const colours = paletteOf(painter, names);
  let current = "";
  /** @param {string} colour */
  const dip = (colour) => colour === current || (brush.fillStyle = current = colour);
  for (let at = 0; at < crowds.length; at += 4) {
    const [left, right] = [Math.round(camera.nearX(timeOfColumn(picture, crowds[at]))), Math.round(camera.nearX(timeOfColumn(picture, crowds[at] + 1)))];
    const filled = Math.max(3, Math.round(((height - 1) * crowds[at + 2]) / 100));
    dip(colours[crowds[at + 1]]);
    brush.fillRect(left, top + height - 1 - filled, Math.max(1, right - left), filled);
  }
  for (let at = 0; at < events.length; at += 3) {
    const left = Math.round(camera.nearX(events[at]));
    const width = Math.round(camera.nearX(events[at + 1])) - left;
    dip(colours[events[at + 2]]);
    brush.fillRect(left, top, Math.max(1, width - Number(width > 4)), height - 1);
    const from = Math.max(left, GUTTER) + 4;
    const room = left + width - 4 - from;
    if (room < 4 * CHARACTER_WIDTH) continue;
    dip(theme.ink);
    brush.fillText(fitted(brush, names[events[at + 2]].replace(/^void /, ""), room), from, top + height / 2);
  }
}

/** @param {CanvasRenderingContext2D} brush @param {string} name @param {number} room */
export function fitted(brush, name, room) {
  const text = shown(name.slice(0, 400));
  let length = Math.min(text.length, Math.ceil(room / (CHARACTER_WIDTH - 2)));
  for (;;) {
    const cut = length < text.length ? `${text.slice(0, length)}…` : text;
    const { width } = brush.measureText(cut);
    if (width <= room || length <= 1) return cut;
    length = Math.min(length - 1, Math.floor((length * room) / width));
  }
}

/** @param {Counter} counter @param {number | null} value */
const counterValue = ({ unit }, value) => (unit === "bytes" ? formatted(value, "bytes") : `${formatted(value, "count", 4)} ${value === null ? "" : (unit ?? "")}`.trim());

/** @param {LanePainter} painter @param {PaintedLine} line */
const counterOf = ({ view }, { lane }) => view.model.opened.get(lane.process)?.counters?.[lane.counter ?? -1];

/** @param {LanePainter} painter @param {PaintedLine} line */
function paintCounter(painter, line) {
  const { brush, frames, view: { camera }, theme } = painter;
  const [picture, counter] = [frames.counters.get(line.key), counterOf(painter, line)];
  if (!picture || !counter) return;
  const [top, scale] = [line.top, line.height / (counter.high - counter.low || 1)];
  Object.assign(brush, { fillStyle: theme.accent, globalAlpha: 0.45 });
  picture.peaks.forEach((peak, column) => {
    if (peak === null) return;
    const [left, right] = [column, column + 1].map((edge) => Math.round(camera.nearX(timeOfColumn(picture, edge))));
    const [from, to] = [Math.max(peak, 0), Math.min(peak, 0)].map((value) => top + (counter.high - value) * scale);
    brush.fillRect(left, from, right - left, Math.max(1, to - from));
  });
  Object.assign(brush, { fillStyle: theme.ink, globalAlpha: 1 }).fillText(shown(`up to ${counterValue(counter, counter.high)}`), GUTTER + 6, top + 9);
}

/** The lines of the tip. @param {LanePainter} painter @param {PaintedLine} line @param {number} x */
export function describe(painter, line, x) {
  const { frames, view: { camera, model } } = painter;
  const time = camera.time(x);
  const [band, row, peaks, counter] = [frames.bands.get(line.key), frames.rows.get(line.key), frames.counters.get(line.key), counterOf(painter, line)];
  const column = Math.floor(columnOfTime(band ?? row ?? peaks ?? { start: 0, end: 1, columns: 0 }, time));
  if (band) {
    const [span, count] = [model.strips[band.strip].span, line.strips?.length ?? 1];
    const title = [model.stripName(band.strip), model.hostOf(band.strip)].filter(Boolean).join(" on ") + (count > 1 ? `: the least usual of ${count} in this row` : "");
    if (x < GUTTER || !span || time < span[0] || time > span[1]) return [title];
    const shares = STATES.map(({ name }, state) => ({ name, share: band.shares[column * STATES.length + state] / 255 }));
    shares.push({ name: "Idle", share: 1 - shares.reduce((sum, { share }) => sum + share, 0) });
    return [title, ...shares.filter(({ share }) => share > 0.01).map(({ name, share }) => `${name}: ${Math.round(100 * share)}%`)];
  }
  if (x < GUTTER) return [line.lane.name, line.lane.note].filter(Boolean);
  if (peaks && counter) return [counter.name, counterValue(counter, peaks.peaks[column] ?? null)];
  const { events = [], crowds = [], names = [] } = row ?? {};
  for (let at = 0; at < events.length; at += 3) {
    if (x >= camera.x(events[at]) - 1 && x <= camera.x(events[at + 1]) + 1) return [names[events[at + 2]], exactTime(events[at + 1] - events[at])];
  }
  const at = crowds.findIndex((value, index) => index % 4 === 0 && value === column);
  return at < 0 ? [] : [`${counted(crowds[at + 3], "event")}, ${crowds[at + 2]}% of the time`, `The longest: ${names[crowds[at + 1]]}`];
}
