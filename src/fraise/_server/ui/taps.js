// The second half of a double click or tap never acts on what the first half put under it.

const DOUBLE_TAP = { milliseconds: 500, pixels: 32 };
let last;

export function setUpTaps() {
  addEventListener("click", ignoreSecondTap, true);
}

function ignoreSecondTap(event) {
  // A click that a key or a script makes has no count.
  if (!event.detail) return;
  const { timeStamp, clientX, clientY } = event;
  const control = event.target.closest("a, button, summary");
  // Browsers count the clicks of a mouse, but not all of them count taps.
  const isSecond =
    event.detail > 1 ||
    (matchMedia("(pointer: coarse)").matches &&
      timeStamp - last?.timeStamp < DOUBLE_TAP.milliseconds &&
      Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_TAP.pixels);
  const isIgnored = isSecond && control && control !== last?.control;
  last = { timeStamp, clientX, clientY, control: isIgnored ? last?.control : control };
  if (!isIgnored) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
