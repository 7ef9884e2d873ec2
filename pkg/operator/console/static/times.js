// The server writes times in UTC, and this shows them in the reader's zone.

const day = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const tick = new Intl.DateTimeFormat("en", day);
const withoutYear = new Intl.DateTimeFormat("en", { ...day, second: "2-digit" });
const withYear = new Intl.DateTimeFormat("en", { ...day, second: "2-digit", year: "numeric" });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const units = [["day", 86400], ["hour", 3600], ["minute", 60]];

function ago(date) {
  const seconds = (date - Date.now()) / 1000;
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= length) ?? ["second", 1];
  return relative.format(Math.trunc(seconds / length), unit);
}

// A date without a year is read as this year's.
function moment(date) {
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  return (isThisYear ? withoutYear : withYear).format(date);
}

const formats = { ago, tick: tick.format, moment };

export function showTimes(root = document) {
  for (const time of root.querySelectorAll("time[data-show]")) {
    const date = new Date(time.dateTime);
    if (Number.isNaN(date.getTime())) continue;
    time.title = time.dateTime;
    time.textContent = formats[time.dataset.show](date);
  }
}
