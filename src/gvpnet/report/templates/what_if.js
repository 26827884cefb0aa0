const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const network = new Network(model.network);
const errorScale = model.interval && new Network(model.interval.scale);
const between = model.interval?.between && new Network(model.interval.between);
const DAY = 86400000, MOST_BARS = 8;
// For each column a number, a level's code, or null for a gap.
const settings = [];

// Names enter the page only as text nodes.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shown(value, digits = 4) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-3)) return value.toExponential(digits - 2);
  return size >= 1e3 ? Math.round(value).toLocaleString("en") : value.toPrecision(digits);
}

// Keep digits down to about a thousandth of the training range, and stay inside it.
function rounded(value, { lower, upper }) {
  const decimals = Math.min(100, Math.max(0, 3 - Math.floor(Math.log10(upper - lower))));
  return Math.min(upper, Math.max(lower, +value.toFixed(decimals)));
}

function encode(values) {
  const row = new Array(network.origin.length).fill(0);
  model.columns.forEach((column, index) => {
    const value = values[index];
    const parts = column.kind === "category"
      ? [...column.indicated.map((level) => +(level === value)), value]
      : [value ?? column.fill, +(value === null)];
    column.features.forEach((feature, place) => { row[feature] = parts[place]; });
  });
  return row;
}

function levelControl(column, set) {
  const options = column.levels.map(([code, word]) =>
    element("option", { value: code, selected: code === column.start }, word ?? "(missing)"));
  const select = element("select", { ariaLabel: column.name }, ...options);
  select.oninput = () => set(+select.value);
  return [select];
}

function numberControls(column, set) {
  const isDate = column.kind === "date";
  const slider = element("input", {
    type: "range", min: column.lower, max: column.upper, step: column.whole ? 1 : "any",
    value: column.start, ariaLabel: column.name,
  });
  const box = element("input", { type: isDate ? "date" : "number", step: "any", ariaLabel: column.name });
  const missing = element("input", { type: "checkbox" });
  const write = (value) => { box.valueAsNumber = isDate ? value * DAY : value; };
  let value = column.start;
  const move = (to) => { value = to; missing.checked = false; set(value); };
  write(value);
  slider.oninput = () => {
    move(rounded(+slider.value, column));
    write(value);
  };
  box.oninput = () => {
    if (!Number.isFinite(box.valueAsNumber)) return;
    move(box.valueAsNumber / (isDate ? DAY : 1));
    slider.value = value;
  };
  missing.oninput = () => set(missing.checked ? null : value);
  return [slider, box, ...(column.gaps ? [element("label", {}, missing, " missing")] : [])];
}

function bars(parts, format, limit = Math.max(...parts.map(([, value]) => Math.abs(value))), signed = true) {
  return parts.map(([name, value]) => {
    const width = (signed ? 50 : 100) * Math.abs(value) / (limit || 1);
    const fill = element("i", { className: value < 0 ? "down" : "" });
    fill.style.cssText = `left:${signed ? (value < 0 ? 50 - width : 50) : 0}%;width:${width}%`;
    const track = element("span", { className: signed ? "track signed" : "track" }, fill);
    const bar = element("div", { className: "bar" }, element("bdi", {}, name), track, element("b", {}, format(value)));
    bar.dataset.value = value;
    return bar;
  });
}

function classAnswers(outputs) {
  const logits = outputs.length === 1 ? [0, outputs[0]] : outputs, top = Math.max(...logits);
  const odds = logits.map((logit) => Math.exp(logit - top)), total = odds.reduce((a, b) => a + b);
  const chances = model.classes.map((name, index) => [name, odds[index] / total]);
  const likeliest = element("output", {}, model.classes[logits.indexOf(top)]);
  return [element("div", { className: "answer" }, likeliest), ...bars(chances, (p) => `${(100 * p).toFixed(1)}%`, 1, false)];
}

function numberAnswers(outputs, row) {
  const logs = errorScale?.predict([...row, ...outputs]);
  const doubts = between?.contributions(row) ?? [];
  return outputs.map((value, index) => {
    const answer = element("div", { className: "answer" },
      element("bdi", {}, model.outputs[index]), " = ", element("output", {}, shown(value, 5)));
    answer.dataset.value = value;
    if (logs) {
      const reach = Math.hypot(model.interval.multiples[index] * Math.exp(logs[index]),
        ...doubts.map((doubt) => model.interval.normal * doubt[index]));
      answer.dataset.reach = reach;
      answer.append(element("small", {}, ` ± ${shown(reach, 3)} (${100 * model.interval.coverage}% interval)`));
    }
    return answer;
  });
}

function explain(row, output) {
  const signed = (value) => (value > 0 ? "+" : "") + shown(value, 3);
  const parts = network.contributions(row);
  const shares = model.groups.map(({ name, terms }) =>
    [name, terms.reduce((sum, term) => sum + parts[term][output] - model.means[term][output], 0)]);
  const average = model.means.reduce((sum, means) => sum + means[output], network.intercept[output]);
  Object.assign(byId("average"), { textContent: shown(average) }).dataset.value = average;
  byId("term-shares").replaceChildren(...bars(shares, signed));

  const smooth = (values) => network.predict(encode(values), { smooth: true })[output];
  const here = smooth(settings);
  const moved = model.columns.flatMap((column, index) => settings[index] === column.start ? []
    : [[column.name, here - smooth(settings.map((value, i) => (i === index ? column.start : value)))]]);
  byId("moved").hidden = !moved.length;
  moved.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  byId("input-shares").replaceChildren(...bars(moved.slice(0, MOST_BARS), signed));
}

function update() {
  const row = encode(settings), outputs = network.predict(row);
  byId("answers").replaceChildren(...(model.classes.length ? classAnswers(outputs) : numberAnswers(outputs, row)));
  const beyond = model.columns.filter(({ lower, upper }, index) =>
    settings[index] !== null && (settings[index] < lower || settings[index] > upper));
  byId("warning").textContent = !beyond.length ? "" : `Outside the training range: ${
    beyond.map((column) => column.name).join(", ")}.${model.refuses ? " The model refuses such a row." : ""}`;
  explain(row, byId("explained").selectedIndex);
}

function reset() {
  byId("inputs").replaceChildren(...model.columns.map((column, index) => {
    settings[index] = column.start;
    const set = (value) => { settings[index] = value; update(); };
    const controls = (column.kind === "category" ? levelControl : numberControls)(column, set);
    return element("div", { className: "input" }, element("bdi", {}, column.name), ...controls);
  }));
  update();
}

for (const column of model.columns) column.start ??= rounded(column.fill, column);
byId("reset").onclick = reset;
byId("explained").oninput = update;
reset();
