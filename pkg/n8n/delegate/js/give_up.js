// Belay remembers an event's key for a day, so the last try comes before that.
const MOST_ROUNDS = 200;
if ($runIndex >= MOST_ROUNDS) {
  throw new Error('Belay has not taken this event. Retry the execution when it is back.');
}
return [{ json: {} }];
