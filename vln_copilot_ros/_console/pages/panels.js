// The conversation, search, history, health, and the panel of one place.

const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const ENDINGS = {
  "": "Not finished", arrived: "Arrived", not_found: "Not found", answered: "Answered",
  asked: "Asked back", declined: "Declined", stopped: "Stopped", failed: "Failed",
};
let tab = "talk";
let health = { parts: [], battery: "" };
let correcting = null;  // The past instruction whose right place is being chosen on the map.
let lastReply = null;

const say = (words) => command("say", { words });
const button = (text, onclick) => make("button", { onclick }, text);

function ago(time) {
  const seconds = Date.now() / 1000 - time;
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, s]) => seconds >= s) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit) : "just now";
}

function picture(sighting, onclick) {
  const fit = sighting.fit === undefined ? "" : `${Math.round(100 * sighting.fit)}% sure`;
  return make(
    "button", { className: "picture", onclick },
    sighting.jpeg && make("img", { src: `data:image/jpeg;base64,${sighting.jpeg}`, alt: sighting.caption }),
    make(sighting.room ? "b" : "span", {}, capital(sighting.room || sighting.caption)),
    make("span", { className: "note" }, [sighting.time && ago(sighting.time), fit].filter(Boolean).join(" · ")),
  );
}

function showPanel(name) {
  for (const panel of document.querySelectorAll(".panel")) panel.hidden = panel.id !== name;
  for (const each of $("nav").children) each.setAttribute("aria-selected", each.dataset.tab === name);
  if (name !== "place") [tab, chosen] = [name, ""];
  if (name === "history") loadHistory();
  if (name === "talk") $("#talk .scroll").scrollTop = $("#talk .scroll").scrollHeight;
  drawMap();
}

function drawExchange(exchange, isLast) {
  const { instruction, understood, copilot, status, reply, sightings } = exchange;
  const isOpen = isLast && status === "asked";
  const tap = (sighting, i) => () => (isOpen ? say(`the ${ORDINALS[i]} one`) : openPlace(sighting.place));
  return make(
    "li", {},
    make("p", { className: "said" }, instruction.replace(/^go to the place with the id \S+$/, "Go there")),
    understood && make("p", { className: "note understood" }, `Understood: ${understood}`),
    ...copilot.map((text) => make("p", { className: "note copilot" }, `Copilot: ${text}`)),
    make("p", { className: "reply", dataset: { status } }, reply || (isLast ? "Working on it…" : "No reply came.")),
    sightings.length && make("div", { className: "pictures" }, ...sightings.map((s, i) => picture(s, tap(s, i)))),
  );
}

on("talk", (exchanges) => {
  const last = exchanges.at(-1);
  const scroll = $("#talk .scroll");
  $("#welcome").hidden = Boolean(last);
  $("#exchanges").replaceChildren(...exchanges.map((each) => drawExchange(each, each === last)));
  for (const image of scroll.querySelectorAll("img")) image.onload = () => (scroll.scrollTop = scroll.scrollHeight);
  scroll.scrollTop = scroll.scrollHeight;
  markObjects(last?.sightings ?? []);
  const answered = exchanges.findLast((each) => each.reply);
  if (lastReply !== null && answered && answered.id !== lastReply) {
    if ($("#aloud").checked) speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(answered.reply), { lang: "en" }));
    if (tab === "history") loadHistory();
  }
  lastReply = answered?.id ?? "";
});

$("#say").onsubmit = async (event) => {
  event.preventDefault();
  const field = $("#say input");
  const words = field.value.trim();
  field.value = "";
  if (words && !(await say(words))) field.value ||= words;
};
for (const chip of $("#welcome .chips").children) chip.onclick = () => say(chip.textContent);

$("#find").onsubmit = async (event) => {
  event.preventDefault();
  const words = $("#find input").value.trim();
  if (!words) return;
  $("#found-note").textContent = "Looking through the pictures…";
  const found = await request("/search", { words });
  $("#found-note").textContent = !found ? "" : `${found.length ? "Pictures that fit" : "No picture fits"} “${words}”.`;
  $("#found").replaceChildren(...(found ?? []).map((each) => picture(each, () => openPlace(each.place))));
  markObjects(found ?? []);
};

async function teach(words, place) {
  if (await command("teach", { words, place })) toast(`from now on, “${words}” leads there`);
}

function askForPlace(past) {
  correcting = past;
  $("#hint").hidden = !past;
  if (past) $("#hint span").textContent = "Tap the place that you meant";
}

function drawPast(past) {
  const report = { className: "button", href: address("/report", { episode: past.id }), target: "_blank", rel: "noreferrer" };
  return make(
    "li", {},
    make("b", {}, past.instruction),
    make("p", {}, past.reply),
    make("p", { className: "note" }, make("span", { className: "ending", dataset: { status: past.status } }, ENDINGS[past.status]), ` · ${ago(past.time)}`),
    make(
      "div", { className: "chips" },
      make("a", report, "Report"),
      past.status === "arrived" && past.end && button("That was right", () => teach(past.instruction, past.end)),
      ["arrived", "not_found"].includes(past.status) && button("Correct it", () => askForPlace(past)),
    ),
  );
}

async function loadHistory() {
  const episodes = await request("/history");
  const none = make("p", { className: "note" }, "No instructions yet.");
  if (episodes) $("#past").replaceChildren(...(episodes.length ? episodes.map(drawPast) : [none]));
}

function drawPlacePanel() {
  const place = placeOf(chosen);
  if (!place) return showPanel(tab);
  const title = place.name || place.room || (place.mapped ? "a place" : "not visited yet");
  $("#place h2").textContent = capital(title) + (place.id === atlas.home ? " (home)" : "");
  $("#keep-out").textContent = place.rule ? "Allow this room" : "Keep out of this room";
  $("#keep-out").hidden = !place.mapped && !place.rule;
}

async function openPlace(id) {
  if (!placeOf(id)) return toast("that place is no longer on the map");
  chosen = id;
  showPanel("place");
  drawPlacePanel();
  $("#naming input").value = placeOf(id).name;
  $("#forget").textContent = "Forget it";
  $("#views").replaceChildren();
  const views = await request("/pictures", { place: id });
  if (views && chosen === id) $("#views").replaceChildren(...views.map((each) => picture(each)));
}

async function edit(action, words, done) {
  if (await command(action, { place: chosen, words })) toast(done);
}

onPlaceTapped = (id) => {
  if (!correcting) return openPlace(id);
  teach(correcting.instruction, id);
  askForPlace(null);
};
$("#hint button").onclick = () => askForPlace(null);
$("#close-place").onclick = () => showPanel(tab);
$("#go").onclick = () => {
  say(`go to the place with the id ${chosen}`);
  showPanel("talk");
};
$("#make-home").onclick = () => edit("home", "", "this is now the robot's home");
$("#keep-out").onclick = () => {
  const { rule } = placeOf(chosen);
  if (rule) edit("allow", rule, `the robot may enter ${rule} again`);
  else edit("keep out", "", "the robot will keep out, from its next instruction on");
};
$("#forget").onclick = ({ target }) => {
  if (target.textContent === "Forget it") target.textContent = "Erase its pictures for good?";
  else edit("forget", "", "forgotten");
};
$("#naming").onsubmit = (event) => {
  event.preventDefault();
  const name = $("#naming input").value.trim();
  edit("name", name, name ? `named “${name}”` : "name removed");
};
on("map", () => chosen && drawPlacePanel());

function drawState() {
  const worst = Math.max(0, ...health.parts.map((part) => part.level));
  let [text, level] = [health.parts.length ? "Ready" : "Starting", worst];
  if (drive.busy) [text, level] = ["Working", "busy"];
  if (worst) [text, level] = [drive.busy ? "Working, see Health" : "See Health", worst];
  if (!$("#lost").hidden) [text, level] = ["Out of touch", 2];
  if ($("#state").textContent !== text) $("#state").textContent = text;
  $("#state").dataset.level = level;
}

on("health", (part) => {
  health = part;
  const battery = { name: "Battery", text: part.battery || "not reported", level: "" };
  $("#parts").replaceChildren(...[battery, ...part.parts].map(({ name, level, text }) =>
    make("li", { dataset: { level } }, make("b", {}, name), make("span", {}, capital(text.replaceAll("`", ""))))));
  Object.assign($("#battery"), { textContent: `Battery ${part.battery}`, hidden: !part.battery });
  drawState();
});
on("drive", drawState);
on("link", drawState);
for (const each of $("nav").children) each.onclick = () => showPanel(each.dataset.tab);
