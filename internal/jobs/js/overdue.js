// Works out due dates in working days, and ages, with Luxon and with Date.
const today = DateTime.fromISO('2027-01-15T09:00:00Z');
return $input.all().map(({ json }) => {
  const created = DateTime.fromISO(json.created, { zone: 'America/New_York' });
  const due = new Date(json.created);
  for (let left = 5; left > 0; ) {
    due.setDate(due.getDate() + 1);
    if (due.getDay() !== 0 && due.getDay() !== 6) left--;
  }
  return { json: { week: created.startOf('week').toISODate(), age: Math.floor(today.diff(created, 'days').days), due: due.toISOString().split('T')[0] } };
});
