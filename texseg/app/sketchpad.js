// The sketchpad's tools and canvas. Ink is drawn here, at once. The kernel gets whole strokes, and
// answers one request at a time with a picture of what is in view: see sketchpad.py.

const ERASER = 0, HAND = -1; // tools besides the classes' pens
const WIDTHS = [1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300]; // of a brush, in image pixels
const MOST_ZOOM = 32;
const PAUSE_PER_MEGAPIXEL = 60, LONGEST_PAUSE = 800; // ms in which a further stroke may begin
const PATIENCE = 10000; // ms, after which the sign of work says what else may be the matter

const PAGE = `
  <div class="row" data-part="pens"></div>
  <div class="row">
    <label title="The width in the image's own pixels">brush
      <input data-part="brush" type="range" max="${WIDTHS.length - 1}" aria-label="brush">
      <output data-part="width"></output></label>
    <button data-part="undo" title="Ctrl+Z">Undo</button>
    <button data-part="clear" title="Remove all scribbles">Clear</button>
    <button data-part="out" title="Zoom out: Ctrl and the wheel" aria-label="Zoom out">−</button>
    <button data-part="in" title="Zoom in: Ctrl and the wheel" aria-label="Zoom in">+</button>
    <button data-part="fit" title="Show the whole picture">Fit</button>
    <button data-part="actual" title="Show each pixel of the image">1:1</button>
    <output data-part="zoom"></output>
    <label><input data-part="regions" type="checkbox" checked>show regions</label>
    <label><input data-part="scribbles" type="checkbox" checked>show scribbles</label>
  </div>
  <div class="sheet" data-part="sheet">
    <canvas data-part="canvas" tabindex="0"></canvas>
    <div data-part="sign" role="status" hidden></div>
  </div>`;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const decode = (bytes) => createImageBitmap(new Blob([bytes], { type: "image/png" }));

class Pad {
  tool = 1;
  widths = { pen: 3, eraser: 20 };
  zoom = 1; // screen pixels for one of the image
  corner = [0, 0]; // the point of the image at the canvas's top left
  isFitted = true;
  ground = null; // the reduced picture
  frame = null; // the kernel's last view: {bitmap, box}
  inked = []; // finished strokes that `frame` does not show yet
  gesture = null; // the stroke or the pan in progress, of one pointer
  hover = null;
  request = null; // the view that the kernel is working on
  isOutdated = true;
  editedAt = 0;

  constructor(model, root) {
    Object.assign(this, { model, root });
    root.classList.add("texseg-pad");
    root.innerHTML = PAGE;
    const parts = [...root.querySelectorAll("[data-part]")];
    this.parts = Object.fromEntries(parts.map((part) => [part.dataset.part, part]));
    this.canvas = this.parts.canvas;
    this.listen();
    this.takeState();
    this.takeGround();
  }

  listen() {
    const { parts, canvas } = this;
    parts.undo.onclick = () => this.edit({ do: "undo" });
    parts.clear.onclick = () => this.edit({ do: "clear" });
    parts.in.onclick = () => this.zoomTo(2 * this.zoom);
    parts.out.onclick = () => this.zoomTo(this.zoom / 2);
    parts.fit.onclick = () => this.zoomTo(0);
    parts.actual.onclick = () => this.zoomTo(1);
    parts.regions.onchange = parts.scribbles.onchange = () => this.refresh();
    parts.brush.oninput = () => {
      this.widths[this.brush] = WIDTHS[parts.brush.value];
      this.takeTool(this.tool);
    };
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.release(event);
    canvas.onlostpointercapture = canvas.onpointerup;
    canvas.onpointerleave = () => { this.hover = null; this.paint(); };
    canvas.oncontextmenu = canvas.onmousedown = (event) => {
      event.preventDefault();
      event.stopPropagation();
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the page scrolls
      event.preventDefault();
      this.zoomTo(this.zoom * 2 ** (-clamp(event.deltaY, -50, 50) / 100), this.onCanvas(event));
    };
    this.root.onkeydown = (event) => {
      const isCommand = event.ctrlKey || event.metaKey;
      const isUndo = isCommand && !event.shiftKey && event.key.toLowerCase() === "z";
      if (isUndo || !(isCommand || event.shiftKey)) event.stopPropagation(); // not for the cells
      if (!isUndo) return;
      event.preventDefault();
      this.edit({ do: "undo" });
    };
  }

  get brush() { return this.tool === ERASER ? "eraser" : "pen"; }
  get room() { return [this.canvas.width, this.canvas.height]; }

  takeState() {
    const before = this.state, state = (this.state = this.model.get("state"));
    if (String(state.pens) !== String(before?.pens)) this.offerTools();
    this.parts.undo.disabled = !state.can.undo;
    this.parts.clear.disabled = !state.can.clear;
    if (state.picture !== before?.picture) {
      Object.assign(this, { frame: null, gesture: null, inked: [], isFitted: true });
      this.parts.sheet.style.aspectRatio = state.size.join(" / ");
      this.canvas.dataset.picture = state.picture;
      this.resize();
    } else if (!this.request) this.refresh(); // otherwise its answer tells whether it is the latest
  }

  async takeGround() {
    this.ground = await decode(this.model.get("ground"));
    this.paint();
  }

  offerTools() {
    const pens = this.state.pens.map(([number, ink]) => [number, ink, `class ${number}`]);
    const tools = [...pens, [ERASER, "#bbb", "eraser"], [HAND, "transparent", "move"]];
    this.parts.pens.replaceChildren(...tools.map(([number, ink, name]) => {
      const button = Object.assign(document.createElement("button"), { textContent: name });
      button.value = number;
      button.style.borderBottom = `6px solid ${ink}`;
      button.onclick = () => this.takeTool(number);
      return button;
    }));
    this.inks = Object.fromEntries([...pens, [ERASER, "#ffffffb0"]]);
    this.takeTool(tools.some(([number]) => number === this.tool) ? this.tool : 1);
  }

  takeTool(tool) {
    this.tool = tool;
    for (const button of this.parts.pens.children) button.ariaPressed = +button.value === tool;
    this.parts.brush.value = WIDTHS.indexOf(this.widths[this.brush]);
    this.parts.width.value = `${this.widths[this.brush]} px`;
    this.canvas.style.cursor = tool === HAND ? "grab" : "";
  }

  // The view

  resize() {
    const { clientWidth, clientHeight } = this.canvas;
    if (!clientWidth) return; // not on screen
    Object.assign(this.canvas, { width: clientWidth, height: clientHeight });
    this.zoomTo(this.isFitted ? 0 : this.zoom);
  }

  /** Zoom about a spot of the canvas, no further out than shows the whole picture. */
  zoomTo(zoom, spot = this.room.map((side) => side / 2)) {
    const fit = Math.min(...this.room.map((side, i) => side / this.state.size[i]));
    const point = this.onImage(spot);
    this.zoom = clamp(zoom, Math.min(fit, zoom ? 1 : fit), Math.max(fit, MOST_ZOOM));
    this.isFitted = this.zoom === fit;
    this.parts.zoom.value = `${Math.round(100 * this.zoom)}%`;
    this.place(point, spot);
  }

  /** Put a point of the image at a spot of the canvas, as far as the image's edges allow. */
  place(point, spot) {
    this.corner = point.map((value, i) => {
      const slack = this.state.size[i] - this.room[i] / this.zoom;
      const corner = slack < 0 ? slack / 2 : clamp(value - spot[i] / this.zoom, 0, slack);
      return Math.round(corner * this.zoom) / this.zoom;
    });
    Object.assign(this.canvas.dataset, { zoom: this.zoom, corner: this.corner });
    this.refresh();
  }

  onCanvas(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  onImage(spot) { return spot.map((value, i) => this.corner[i] + value / this.zoom); }
  onScreen(point) { return point.map((value, i) => (value - this.corner[i]) * this.zoom); }

  /** Return the left, top, width and height on the canvas of a box of the image. */
  rectangle(box) {
    const [left, top] = this.onScreen(box.slice(0, 2)).map(Math.round);
    const [right, bottom] = this.onScreen(box.slice(2)).map(Math.round);
    return [left, top, Math.max(right - left, 1), Math.max(bottom - top, 1)];
  }

  // The pointer

  press(event) {
    if (this.gesture || event.button > 2) return; // a second finger changes nothing
    this.canvas.focus({ preventScroll: true });
    this.canvas.setPointerCapture(event.pointerId);
    const id = event.pointerId, point = this.onImage(this.onCanvas(event));
    const pans = event.button > 0 || event.ctrlKey || this.tool === HAND;
    const stroke = { pen: this.tool, width: this.widths[this.brush], points: [point] };
    this.gesture = pans ? { id, point } : { id, stroke };
    this.paint();
  }

  move(event) {
    const { id, stroke, point } = this.gesture ?? {};
    if (this.gesture && id !== event.pointerId) return;
    this.hover = this.onCanvas(event);
    const moves = event.getCoalescedEvents?.() ?? [];
    for (const move of [...moves, event]) stroke?.points.push(this.onImage(this.onCanvas(move)));
    if (point) this.place(point, this.hover);
    else this.paint();
  }

  release(event) {
    if (this.gesture?.id !== event.pointerId) return;
    const { stroke } = this.gesture;
    this.gesture = null;
    if (!stroke) return;
    this.inked.push(stroke);
    this.editedAt = performance.now();
    this.edit({ do: "draw", ...stroke });
  }

  // The kernel

  send(message) { this.model.send({ ...message, picture: this.state.picture }); }

  edit(message) {
    if (message.do === "draw") this.parts.undo.disabled = this.parts.clear.disabled = false;
    else this.inked = message.do === "undo" ? this.inked.slice(0, -1) : [];
    this.send(message);
    this.canvas.focus({ preventScroll: true }); // a button that is disabled would lose the keys
    this.refresh();
  }

  refresh() {
    this.isOutdated = true;
    this.ask();
  }

  /** Ask for a view once the last has come and the pen rests, so that strokes share one result. */
  ask() {
    clearTimeout(this.timer);
    if (this.isOutdated && !this.request && this.canvas.clientWidth) {
      const { size } = this.state;
      const pause = Math.min((PAUSE_PER_MEGAPIXEL * size[0] * size[1]) / 1e6, LONGEST_PAUSE);
      if (this.gesture?.stroke || performance.now() < this.editedAt + pause) {
        this.timer = setTimeout(() => this.ask(), 20);
      } else {
        const start = this.corner.map((value) => Math.max(Math.floor(value), 0));
        const end = this.onImage(this.room).map((value, i) => Math.min(Math.ceil(value), size[i]));
        const box = [...start, ...end], id = Math.random();
        const [regions, scribbles] = [this.parts.regions.checked, this.parts.scribbles.checked];
        const view = { box, size: this.rectangle(box).slice(2), regions, scribbles };
        this.request = { id, box, shows: [...this.inked], picture: this.state.picture };
        this.isOutdated = false;
        this.send({ do: "view", id, view });
      }
    }
    this.showWork();
    this.paint();
  }

  async receive({ id, version }, [png]) {
    const { request } = this;
    if (id !== request?.id) return; // another window's
    const bitmap = png && (await decode(png));
    if (bitmap && request.picture === this.state.picture) this.frame = { bitmap, box: request.box };
    this.inked = this.inked.filter((stroke) => !request.shows.includes(stroke));
    this.isOutdated ||= version < this.state.version;
    this.request = null;
    this.showWork(false);
    this.ask();
  }

  showWork(isBusy = this.isOutdated || Boolean(this.request)) {
    const { sign } = this.parts;
    if (sign.hidden === !isBusy) return;
    Object.assign(sign, { hidden: !isBusy, textContent: "Working…" });
    clearTimeout(this.patience);
    this.patience = setTimeout(() => {
      sign.textContent = "Still working… If the kernel was restarted, run the notebook again.";
    }, PATIENCE);
  }

  paint() {
    const context = this.canvas.getContext("2d");
    context.reset();
    context.imageSmoothingEnabled = false;
    if (this.ground) context.drawImage(this.ground, ...this.rectangle([0, 0, ...this.state.size]));
    if (this.frame) context.drawImage(this.frame.bitmap, ...this.rectangle(this.frame.box));
    context.lineCap = context.lineJoin = "round";
    for (const { pen, width, points } of [...this.inked, this.gesture?.stroke].filter(Boolean)) {
      context.beginPath();
      for (const point of [points[0], ...points]) context.lineTo(...this.onScreen(point));
      context.strokeStyle = this.inks[pen];
      context.lineWidth = Math.max(width * this.zoom, 2);
      context.stroke();
    }
    if (!this.hover || this.tool === HAND) return;
    context.beginPath();
    context.arc(...this.hover, (this.widths[this.brush] * this.zoom) / 2, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [["#000", 3], ["#fff", 1]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
  }
}

function render({ model, el }) {
  const pad = new Pad(model, el), sizes = new ResizeObserver(() => pad.resize());
  model.on("change:state", () => pad.takeState());
  model.on("change:ground", () => pad.takeGround());
  model.on("msg:custom", (message, buffers) => pad.receive(message, buffers));
  sizes.observe(pad.canvas);
  return () => sizes.disconnect();
}

export default { render };
