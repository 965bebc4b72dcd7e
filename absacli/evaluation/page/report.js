"use strict";
const { by, views, reviews } = JSON.parse(document.getElementById("data").textContent);
const WORDS = { positive: "praise", negative: "complaints" };
const [charts, title, list, split] = ["charts", "title", "reviews", "split"].map((id) => document.getElementById(id));
const prompt = title.textContent;
const number = (count) => count.toLocaleString("en");

// Strings become text nodes, so nothing from a review is ever read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function marked(text, spans) {
  const letters = Array.from(text); // spans count code points
  const paragraph = make("p", { dir: "auto" });
  let at = 0;
  for (const [start, end] of spans) {
    if (start < at) continue;
    paragraph.append(letters.slice(at, start).join(""), make("mark", {}, letters.slice(start, end).join("")));
    at = end;
  }
  paragraph.append(letters.slice(at).join(""));
  return paragraph;
}

function showReviews(topic, side, button) {
  for (const other of charts.querySelectorAll("button")) other.ariaPressed = other === button;
  const shown = topic.shown[side];
  const part = shown.length < topic[side] ? `the surest ${number(shown.length)} of ` : "";
  const count = make("small", {}, ` ${part}${number(topic[side])} review${topic[side] === 1 ? "" : "s"}`);
  title.replaceChildren(make("bdi", {}, topic.name), `: ${WORDS[side]}`, count);
  list.className = side;
  list.replaceChildren(
    ...shown.map(([place, spans]) => {
      const [text, about] = reviews[place];
      return make("li", {}, marked(text, spans), make("small", {}, about));
    }),
  );
  list.parentElement.scrollTop = 0;
}

function bar(topic, side, topics) {
  const label = `${topic.name}, ${WORDS[side]}: ${number(topic[side])}`;
  const properties = { className: side, disabled: !topic[side], title: label, ariaLabel: label };
  const button = make("button", properties, make("i", {}), make("span", {}, number(topic[side])));
  const most = topics.reduce((most, each) => Math.max(most, each.positive, each.negative), 1);
  button.style.setProperty("--share", topic[side] / most);
  button.onclick = () => showReviews(topic, side, button);
  return button;
}

function topicChart(topics) {
  const sides = ["negative", "positive"];
  const row = (name, cells) => make("div", { className: "topic" }, make("bdi", { title: name }, name), ...cells);
  const members = ({ members = [] }) =>
    members.length > 1 ? [make("small", { className: "members" }, `also: ${members.slice(1).join(", ")}`)] : [];
  return [
    row("", sides.map((side) => make("small", { className: side }, WORDS[side]))),
    ...topics.map((topic) => row(topic.name, [...sides.map((side) => bar(topic, side, topics)), ...members(topic)])),
  ];
}

function periodChart(periods) {
  const columns = periods.map((period) => {
    const bars = ["positive", "negative"].map((side) => bar(period, side, periods));
    return make("div", { className: "period" }, ...bars, make("small", {}, period.name));
  });
  return [make("div", { className: periods.length > 24 ? "periods crowded" : "periods" }, ...columns)];
}

function show({ topics: [total, ...topics] }) {
  const figure = (className, count, what) => make("div", { className }, make("b", {}, number(count)), what);
  const totals = [
    figure("", total.reviews, "reviews"),
    figure("positive", total.positive, "with praise"),
    figure("negative", total.negative, "with a complaint"),
  ];
  charts.replaceChildren(make("div", { className: "totals" }, ...totals));
  for (const [kind, heading, chart] of [
    ["category", "Categories", topicChart],
    ["period", "Over time", periodChart],
    ["term", "Terms", topicChart],
  ]) {
    const chosen = topics.filter((topic) => topic.kind === kind);
    if (chosen.length) charts.append(make("section", { id: kind }, make("h2", {}, heading), ...chart(chosen)));
  }
  title.replaceChildren(prompt);
  list.replaceChildren();
}

if (by) {
  const select = split.querySelector("select");
  split.hidden = false;
  split.querySelector("bdi").append(by);
  select.append(...views.map((view) => make("option", {}, view.name)));
  select.onchange = () => show(views[select.selectedIndex]);
}
show(views[0]);
