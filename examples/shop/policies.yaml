rules:
  - name: orders
    match: {workflow: Orders, type: webhook}
    deduplicate: "{{ $json.body.id }}"
    labels: {order: "{{ $json.body.id }}", customer: "{{ $json.body.customer }}"}

  - name: one-at-a-time
    match: {workflow: Orders}
    executions: {key: "{{ $json.body.customer }}", concurrency: 1}

  - {name: release, match: {workflow: Orders, node: Reserve}, undo: Release}
  - {name: refund, match: {workflow: Orders, node: Charge}, undo: Refund}

  # These two take an idempotency key, so a write whose answer was lost can be sent again.
  - name: keyed-apis
    match: {host: [stock.example, payments.example]}
    retry: {tries: 5, delay: 2s}
    idempotency: {safe: true}

  # A question that reaches the manager twice does no harm, since its link works only once.
  - name: chat
    match: {type: slack}
    retry: {tries: 5, delay: 10s}
    idempotency: {safe: true}
