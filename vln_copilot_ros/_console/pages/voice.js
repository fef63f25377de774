// Push to talk. The sound goes only to the robot, which transcribes it.

const RATE_HZ = 16000;
const MAX_SPEECH_MS = 29000;
// The filters that a browser applies for calls blur the sounds that Whisper needs.
const UNFILTERED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
let isHeld = false;
let recorder = null;

async function toPcm(recording) {
  const context = new OfflineAudioContext(1, 1, RATE_HZ);  // It resamples as it decodes.
  const sound = await context.decodeAudioData(await recording.arrayBuffer());
  return Int16Array.from(sound.getChannelData(0), (x) => 32767 * Math.min(Math.max(x, -1), 1));
}

async function transcribe(recording) {
  const samples = await toPcm(recording).catch(() => null);
  if (!samples) return toast("hold the button while you speak");
  const field = $("#say input");
  const usual = field.placeholder;
  field.placeholder = "Writing that down…";
  const stopsBefore = stops;
  const heard = await request("/voice", {}, samples);
  field.placeholder = usual;
  if (heard && stops === stopsBefore) say(heard.words);
  else if (heard) field.value = heard.words;  // Words from before a stop must not undo it.
}

async function listen() {
  if (isHeld) return;
  if (!navigator.mediaDevices) return toast("a browser lends its microphone only to localhost, or over https");
  isHeld = true;
  const stream = await navigator.mediaDevices.getUserMedia({ audio: UNFILTERED }).catch(() => null);
  const release = () => stream?.getTracks().forEach((track) => track.stop());
  if (!stream) toast("the browser did not lend its microphone");
  if (!stream || !isHeld) return release();
  recorder = new MediaRecorder(stream);
  const timer = setTimeout(endListening, MAX_SPEECH_MS);
  recorder.ondataavailable = ({ data }) => {
    clearTimeout(timer);
    release();
    transcribe(data);
  };
  recorder.start();
  $("#speak").setAttribute("aria-pressed", true);
}

function endListening() {
  isHeld = false;
  if (recorder?.state === "recording") recorder.stop();
  $("#speak").setAttribute("aria-pressed", false);
}

$("#speak").hidden = document.body.dataset.voice !== "on";
$("#speak").onpointerdown = listen;
$("#speak").onkeydown = (event) => event.key === " " && listen();
$("#speak").oncontextmenu = (event) => event.preventDefault();
for (const name of ["pointerup", "pointerleave", "keyup", "blur"]) $("#speak").addEventListener(name, endListening);
