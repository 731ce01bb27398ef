name: Helpdesk
description: Answers a bicycle shop's customers about orders, refunds and repairs.
version: 0.1.0
capabilities:
  streaming: true
defaultInputModes: [text/plain]
defaultOutputModes: [text/plain]
skills:
  - id: orders
    name: Orders and repairs
    description: Finds an order, refunds it with a member of staff's approval, or opens a repair ticket.
    tags: [support]
    examples:  # the Playground offers these
      - Where is order A-1002?
      - Refund order A-1001
      - My brakes are broken
