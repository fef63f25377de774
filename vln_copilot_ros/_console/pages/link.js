// The page's link to the robot. Whatever comes over it is only ever shown as text.
"use strict";

const SILENCE_MS = 3500;
const RETRY_MS = 1000;
const token = new URLSearchParams(location.search).get("token");
const listeners = {};
let socket = null;
let heardAt = Date.now();
let toastTimer = 0;
let stops = 0;

const $ = (selector) => document.querySelector(selector);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

// Makes an element. A child that is a string becomes text, and one that is false is left out.
function make(tag, properties = {}, ...children) {
  const { dataset = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  Object.assign(element.dataset, dataset);
  element.append(...children.filter(Boolean));
  return element;
}

function toast(text) {
  Object.assign($("#toast"), { textContent: capital(text), hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 5000);
}

// Calls `listener` with each new version of one part of the robot's state.
function on(part, listener) {
  (listeners[part] ??= []).push(listener);
}

// Sends one request, and never again. After a failure it says why, and gives null.
async function request(path, query, body) {
  try {
    const options = { method: body === undefined ? "GET" : "POST", body };
    const signal = AbortSignal.timeout(70000);
    const response = await fetch(address(path, query), { ...options, signal });
    if (response.ok) return await response.json();
    toast(await response.text());
  } catch {
    toast("no answer from the robot; it may not have heard that");
  }
  return null;
}

function command(action, fields) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return request("/command", {}, JSON.stringify({ id, do: action, ...fields }));
}

// The socket is used if it is alive, since a browser queues requests behind slow ones.
function stop() {
  stops += 1;
  if ($("#lost").hidden && socket.readyState === WebSocket.OPEN) socket.send("stop");
  else request("/stop", {}, "");
}

function showLink(isAlive) {
  if ($("#lost").hidden === isAlive) return;
  $("#lost").hidden = isAlive;
  listeners.link?.forEach((listener) => listener(isAlive));
}

function connect() {
  socket = new WebSocket(location.origin.replace("http", "ws") + address("/live"));
  heardAt = Date.now();
  socket.onmessage = ({ data }) => {
    heardAt = Date.now();
    showLink(true);
    const parts = data instanceof Blob ? { camera: data } : JSON.parse(data);
    for (const [part, value] of Object.entries(parts)) listeners[part]?.forEach((f) => f(value));
  };
  socket.onclose = () => showLink(false);
}

setInterval(() => {
  if (socket.readyState === WebSocket.CLOSED || Date.now() - heardAt > SILENCE_MS) {
    showLink(false);
    socket.onclose = socket.onmessage = null;
    socket.close();
    connect();
  }
}, RETRY_MS);

$("#stop").onpointerdown = stop;  // It does not wait for the finger to lift.
$("#stop").onclick = (event) => event.detail === 0 && stop();  // A key pressed it.
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);
connect();
