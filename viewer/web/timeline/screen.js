// The timeline's tab: it wires the view to the canvas, the controls and the address.

import { button, html } from "../../../report/web/elements.js";
import { readAddress, remember } from "../address.js";
import { Latest, ask } from "../server.js";
import { loadInto, messageOf, nothing } from "../states.js";
import { detailsPanel } from "./details.js";
import { keyActions } from "./keys.js";
import { resolve } from "./links.js";
import { Model } from "./model.js";
import { Painter } from "./painter.js";
import { Pointer } from "./pointer.js";
import { Toolbar } from "./toolbar.js";
import { View } from "./view.js";

/** Changes that follow each other sooner are one step of the history. */
const SETTLE_MS = 250;

const isShown = () => readAddress().tab === "timeline";

class TimelineScreen {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    const painter = (this.painter = new Painter(view));
    const spoken = html("div", { class: "spoken", "aria-live": "polite" });
    this.actions = keyActions(new Pointer(painter), (words) => spoken.replaceChildren(html("p", {}, words)));
    this.toolbar = new Toolbar(view, this.actions);
    this.notice = html("div", { class: "notice", role: "alert", hidden: "" });
    const [details, spacer] = [detailsPanel(view), html("div")];
    const stage = html("div", { class: "stage", tabindex: -1 }, painter.canvas, spacer);
    this.elements = [this.toolbar.element, this.notice, stage, details.element, spoken];
    this.showing = new Latest();
    this.isRestoring = false;
    this.timer = 0;

    const fit = () => {
      const { clientWidth: width, clientHeight: height } = stage;
      if (width && (width !== painter.width || height !== view.layout.height)) painter.resize(width, height);
    };
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(stage);
    stage.onscroll = () => {
      if (Math.round(stage.scrollTop) === view.scroll) return;
      view.scroll = Math.round(stage.scrollTop);
      view.moved();
    };
    view.onLayout = () => {
      const { bodyTop, bodyHeight, height } = view.layout;
      const hidden = Math.max(0, bodyTop + bodyHeight - height);
      spacer.style.height = `${hidden}px`;
      stage.scrollTop = view.scroll = Math.min(view.scroll, hidden);
    };
    view.onSelection = () => {
      details.update();
      fit();
    };
    view.onPicture = () => painter.paintSoon();
    view.onMove = () => this.rememberSoon();
    view.onFailure = (error) => this.complain(error);
    view.model.onChange = () => view.arrange();
    // The steps may need all calls to be read, which takes all cores. So the first picture is shown first.
    const readSteps = () => view.model.stepsRead ?? view.model.readSteps().catch(view.onFailure);
    painter.onComplete = () => view.model.stepsRead ?? requestAnimationFrame(() => setTimeout(readSteps));
    addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {unknown} error */
  complain(error) {
    const dismiss = () => {
      this.notice.hidden = true;
      this.painter.frames.forget();
      this.painter.paintSoon();
    };
    this.notice.replaceChildren(html("span", {}, messageOf(error)), button("Dismiss", dismiss));
    this.notice.hidden = false;
  }

  /** Scrolling alone is no step of the history. */
  rememberSoon() {
    clearTimeout(this.timer);
    /** @param {string} address */
    const unscrolled = (address) => address.replace(/&y=\d+$/, "");
    const settle = () => isShown() && !this.isRestoring && remember(this.view.address(), unscrolled(this.view.address()) !== unscrolled(location.hash));
    this.timer = setTimeout(settle, SETTLE_MS);
  }

  /** @param {URLSearchParams} params */
  async show(params) {
    const { view } = this;
    const signal = this.showing.begin();
    this.notice.hidden = true;
    this.isRestoring = true;
    const resolved = await resolve(params, view.model).catch((error) => this.complain(error));
    if (signal.aborted) return;
    const restoring = view.restore(resolved ?? new URLSearchParams());
    this.toolbar.reset();
    this.painter.canvas.focus();
    await restoring;
    if (signal.aborted) return;
    const [process] = view.wishes.open;
    if (resolved !== params && process !== undefined && !view.selected) view.scrollToTracks(process);
    if (view.search.is_kernel && !params.has("from") && !params.has("moment")) await this.toolbar.search.step(1);
    this.isRestoring = signal.aborted;
    if (isShown() && !signal.aborted) remember(view.address(), false);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { toolbar, view } = this;
    if (!isShown() || toolbar.help.open || event.altKey) return;
    const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
    if (event.target instanceof HTMLInputElement) {
      if (key === "escape") this.painter.canvas.focus();
      return;
    }
    // Buttons, links and the panel have their own uses for these.
    if (/^(enter|arrow)/.test(key) && event.target !== this.painter.canvas && event.target !== document.body) return;
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ...this.actions,
      "/": () => toolbar.search.input.select(),
      "ctrl+p": () => toolbar.filter.select(),
      "?": () => toolbar.help.showModal(),
      ...(view.search.text && !view.cursor ? { enter: () => toolbar.search.step(event.shiftKey ? -1 : 1) } : {}),
    };
    if (!actions[key]) return;
    event.preventDefault();
    actions[key]();
  }
}

/** @returns {Tab} */
export function timelineTab() {
  const element = html("div", { class: "tab", id: "timeline" });
  /** @type {TimelineScreen | undefined} */
  let made;
  loadInto(element, "Reading the work of every GPU…", async () => {
    const model = new Model(await ask("timeline", null));
    if (!model.span) return [nothing("These profiles have no events in this window.")];
    made = new TimelineScreen(new View(model, model.span));
    if (isShown()) made.show(readAddress().params);
    return made.elements;
  });
  return { element, show: (params) => made?.show(params) };
}
