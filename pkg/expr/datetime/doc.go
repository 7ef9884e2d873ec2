// Package datetime reads, computes and writes dates as n8n's workflows expect:
// like Luxon's DateTime and Duration, and like JavaScript's Date.
//
// A date is a time.Time of whole milliseconds, whose Location is its zone.
// Nothing here depends on the machine's zone. Where n8n uses that, this package uses UTC.
package datetime
