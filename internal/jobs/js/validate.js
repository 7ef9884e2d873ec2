// Checks and cleans contact details, and sorts notes into topics.
const topics = { billing: ['invoice', 'refund', 'payment'], shipping: ['parcel', 'deliver', 'courier'], urgent: ['asap', 'urgent', 'today'] };
return $input.all().map(({ json }) => {
  const email = json.customer.email.trim();
  const digits = json.customer.phoneNumber.replace(/\D/g, '');
  return { json: {
    id: String(json.id).padStart(8, '0'),
    valid: /^[^\s@]+@[^\s@]+\.[a-z]{2,}$/i.test(email),
    domain: email.substring(email.indexOf('@') + 1),
    phone: digits.startsWith('49') ? `+${digits}` : null,
    reference: json.note.match(/#(\d+)/)?.[1] ?? null,
    topics: Object.keys(topics).filter((topic) => topics[topic].some((word) => json.note.toLowerCase().includes(word))),
  } };
});
