# What stands above "cases" holds for all of them.
vars:
  approvalFrom: 500
  stockUrl: https://stock.example
  paymentsUrl: https://payments.example
  carrierUrl: https://carrier.example
  postUrl: https://post.example
credentials:
  Shop signature: {hmacSecret: test-secret}
input:
  signature: {header: X-Shop-Signature, prefix: sha256=, secret: test-secret}
  body: {id: 1234, customer: c_7, email: buyer@example.com, total: 80, items: [{sku: rope, count: 1}], address: 1 Quay Street}
answers:
  Reserve: {status: 201, body: {id: res_1}}
  Charge: {status: 201, body: {id: ch_1}}
  Ship: {status: 201, body: {tracking: CA100}}
  Ship by Post: {status: 201, body: {tracking: PO200}}
  Receipt: ok
  Release: 204
  Refund: 201
  slack.com: ok

cases:
  - name: a small order ships
    expect:
      response: 202
      calls:
        - Reserve
        - {node: Charge, body: {order: 1234, amount: 80}}
        - Ship
        - {node: Receipt, text: {contains: CA100}}
      labels: {order: 1234}
      deadLetter: false

  - name: a forged order is refused
    input:
      signature: {secret: a-guess}
    expect:
      response: 401
      calls: 0

  - name: the signature covers the bytes as they were sent
    input:
      raw: '{ "id": 1235,  "customer": "c_7", "email": "buyer@example.com", "total": 80.00 }'
    expect:
      response: 202

  - name: a charge is retried through an outage
    answers:
      Charge: [503, timeout, dropped, {status: 201, body: {id: ch_1}}]
    expect:
      calls: {Reserve: 1, Charge: 4, Ship: 1}
      deadLetter: false

  - name: the post takes over from the carrier
    answers:
      carrier.example: unreachable
    expect:
      items:
        Ship by Post: [{tracking: PO200}]

  - name: a declined card releases the stock
    answers:
      Charge: {status: 402, body: {error: card_declined}}
    expect:
      error: {node: Charge, code: http_402}
      calls:
        Ship: 0
        Release: [{method: DELETE, url: "https://stock.example/reservations/res_1"}]
      undone: [Reserve]
      alerts:
        - {node: Tell Support, text: {contains: card_declined}}
      deadLetter: true

  - name: an order that cannot ship is refunded
    answers: {Ship: 503, Ship by Post: 503}
    expect:
      error: {node: Ship by Post}
      calls:
        Refund: [{body: {charge: ch_1}}]
      undone: [Charge, Reserve]

  - name: a charge in doubt is left to an operator
    answers: {Charge: timeout}
    expect:
      outcome: error
      inDoubt: [Charge]
      undone: [Reserve]
      calls: {Refund: 0}

  - name: a large order waits for its approval
    input: &large
      body: {id: 1236, customer: c_7, email: buyer@example.com, total: 900}
    resume:
      - {after: 2h, query: {approved: "yes"}}
    expect:
      calls:
        Ask Manager: [{text: {contains: Order 1236 comes to 900}}]
        Charge: [{after: 2h}]
      resumed: [200]

  - name: nobody approves within three days
    input: *large
    expect:
      error: {node: Not Approved}
      calls:
        Charge: 0
        Tell Support: [{after: 3d}]
      undone: [Reserve]
