// The tuple browser. Stories reach the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("rows").textContent);
const roles = byId("browser").dataset.roles.split(" ");
const fields = byId("browser").dataset.fields.split(" ");
const filters = new Map();
let matching = rows;
let position = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Runs of [tag, text] that turn one text into the other, by the longest common subsequence of their words.
function wordDiff(before, after) {
  const [old, now] = [before, after].map((text) => text.match(/\S+\s*/g) ?? []);
  const [oldKeys, nowKeys] = [old, now].map((words) => words.map((word) => word.trimEnd()));
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = oldKeys[i] === nowKeys[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  let [i, j, removed, added] = [0, 0, "", ""];
  while (i < old.length || j < now.length) {
    let same = 0;
    while (i + same < old.length && oldKeys[i + same] === nowKeys[j + same]) same++;
    if (same) {
      const kept = now.slice(j, j + same).join("");
      // A word or two that happen to match inside a rewritten passage would only shred it.
      if (same < 3 && (removed || added) && j + same < now.length) {
        removed += old.slice(i, i + same).join("");
        added += kept;
      } else {
        runs.push(["del", removed], ["ins", added], ["span", kept]);
        removed = added = "";
      }
      i += same;
      j += same;
    } else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) {
      removed += old[i++];
    } else {
      added += now[j++];
    }
  }
  runs.push(["del", removed && added ? removed.trimEnd() + " " : removed], ["ins", added]);
  return runs.filter(([, text]) => text);
}

function storyText(story, edited, role) {
  if (story.text === null) return [element("span", "quiet", "Not written.")];
  if (!role.startsWith("negative") || !byId("diffs").checked || edited.text === null) return [story.text];
  return wordDiff(edited.text, story.text).map(([tag, text]) => element(tag, "", text));
}

function storyCard(row, role, index) {
  // The story that the negatives are edits of.
  const [story, edited] = [row.stories[index], row.stories[row.retold ? 1 : 0]];
  const fault = row.reason?.startsWith(`${role}:`) ? row.reason.slice(role.length + 1) : "";
  const config = (story.config ?? []).flatMap((name, field) => {
    const option = element(name === edited.config?.[field] ? "span" : "b", "", name);
    option.title = fields[field];
    return name ? [" · ", option] : [];
  }).slice(1);
  if (!index && row.retold) config.push([row.title, row.outline].filter(Boolean).join(": "));
  const scores = Object.entries(story.scores).map(([name, score]) => `${name}\u00a0${score}`);
  const text = element("p", "text", ...storyText(story, edited, role));
  text.dir = "auto";
  return element(
    "article",
    fault ? "story failed" : "story",
    element("h3", "", role, element("small", "", fault)),
    element("p", "config", ...config),
    element("p", "scores", scores.join(", ")),
    text,
  );
}

function show() {
  const row = matching[position];
  byId("previous").disabled = position === 0;
  byId("next").disabled = position >= matching.length - 1;
  byId("position").textContent = row
    ? `${position + 1} of ${matching.length}: tuple ${row.id}, ${row.verdict}`
    : "No tuple on this page matches.";
  byId("tuple").replaceChildren(...(row ? roles.map((role, index) => storyCard(row, role, index)) : []));
}

function applyFilters() {
  const active = [...filters.values()].filter(({ control }) => control.value);
  matching = rows.filter((row) => active.every(({ control, matches }) => matches(row, control.value)));
  position = 0;
  show();
}

function addFilter(name, control, matches) {
  control.name = name;
  control.addEventListener("input", applyFilters);
  filters.set(name, { control, matches });
  byId("filters").append(element("label", "", name, control));
}

function addChoice(name, valuesOf) {
  const values = [...new Set(rows.flatMap(valuesOf))].filter(Boolean).sort();
  if (!values.length) return;
  const select = element("select", "", new Option("any", ""), ...values.map((value) => new Option(value, value)));
  addFilter(name, select, (row, value) => valuesOf(row).includes(value));
}

addChoice("verdict", (row) => [row.verdict]);
addChoice("reason", (row) => [row.reason]);
addChoice("finding", (row) => row.flags);
// Anchors all have one length, so that filter goes by the positive.
fields.forEach((field, index) => addChoice(field, (row) => [row.stories[field === "length" || row.retold ? 1 : 0].config?.[index]]));
addFilter("text or id", Object.assign(element("input"), { type: "search" }), (row, value) =>
  /^\d+$/.test(value) ? row.id === value : row.stories.some(({ text }) => text?.toLowerCase().includes(value.toLowerCase())),
);

for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    position += step;
    show();
  });
}
byId("diffs").addEventListener("change", show);
for (const link of document.querySelectorAll("[data-flag]")) {
  link.addEventListener("click", () => {
    for (const [name, { control }] of filters) control.value = name === "finding" ? link.dataset.flag : "";
    applyFilters();
  });
}
show();
