// A caller waits, so the rounds last a few minutes.
const MOST_ROUNDS = 10;
if ($runIndex >= MOST_ROUNDS) {
  throw new Error('Belay has not answered this call. Retry the execution when it is back.');
}
return [{ json: {} }];
