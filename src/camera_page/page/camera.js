// This opens the device's camera, and says when it has a new frame and when that was taken.

// A camera that has shown no frame for this long is in a hidden tab.
const HIDDEN_AFTER_MS = 250;
// A hidden tab may still draw a frame or two each second, so only this many in a row show that it is in view.
const STEADY_FRAMES = 5;

const NO_CAMERA = "This device has no such camera.";
const FAILURES = {
  NotAllowedError: "Permission to use the camera was refused. Allow it in the browser's settings for this site.",
  NotFoundError: NO_CAMERA,
  OverconstrainedError: NO_CAMERA,
  NotReadableError: "The camera would not start. Close any other app that is using it.",
};

export const video = document.getElementById("video");

let openings = 0;

const track = () => video.srcObject?.getVideoTracks()[0];
// A phone mutes its camera while the screen is locked or a call is on.
export const isFilming = () => track()?.readyState === "live" && !track().muted && video.videoWidth > 0;
export const hasEnded = () => track()?.readyState === "ended";

export function closeCamera() {
  openings += 1;
  track()?.stop();
  video.srcObject = null;
}

// `choice` is a side or a device's id. Gives false if the camera was closed or changed meanwhile.
export async function openCamera(choice) {
  // A phone cannot have two cameras open.
  closeCamera();
  if (!navigator.mediaDevices) throw new Error("A browser gives its camera only to an https address, or to localhost.");
  const opening = openings;
  const which = ["environment", "user"].includes(choice) ? { facingMode: choice } : { deviceId: { exact: choice } };
  const wanted = { ...which, width: 1280, height: 720, frameRate: 30 };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
    throw new Error(FAILURES[error.name] ?? `The camera would not start: ${error.message}`);
  });
  if (opening !== openings) {
    stream.getTracks().forEach((late) => late.stop());
    return false;
  }
  video.srcObject = stream;
  keepPlaying();
  return true;
}

// Safari pauses the video after a call, and a failure to play is tried again at the next tick.
const keepPlaying = () => video.srcObject && video.paused && video.play().catch(() => {});

// A phone's wide lens, or a laptop's second camera, can be chosen only by name.
export async function namedCameras() {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  return cameras.length > 1 ? cameras : [];
}

// `drawnMs` has the times of the frames that were drawn last, oldest first.
export const isHidden = (drawnMs, nowMs) =>
  drawnMs.length < STEADY_FRAMES || drawnMs.some((timeMs, at) => (drawnMs[at + 1] ?? nowMs) - timeMs > HIDDEN_AFTER_MS);

// `onFrame` is given when the frame now in `video` was taken, on the page's clock.
export function followCamera({ onFrame, onTick }) {
  let drawnMs = [];
  const follow = (nowMs, { captureTime }) => {
    drawnMs = [...drawnMs, nowMs].slice(-STEADY_FRAMES);
    // Not every browser gives the time of capture, and some give it on another clock.
    const isOnOurClock = captureTime <= performance.now() && captureTime > nowMs - 1000;
    if (isFilming()) onFrame(isOnOurClock ? captureTime : nowMs);
    video.requestVideoFrameCallback(follow);
  };
  video.requestVideoFrameCallback?.(follow);
  new Worker("ticks.js").onmessage = () => {
    keepPlaying();
    if (isFilming() && isHidden(drawnMs, performance.now())) onFrame(performance.now());
    onTick();
  };
}
