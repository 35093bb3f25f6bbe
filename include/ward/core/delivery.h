/* What is known of one send. */
#pragma once

typedef enum {
    DELIVERY_LATER,     /* surely not delivered; a later try may work */
    DELIVERY_DELIVERED, /* the target has it, at a known position if it has positions */
    DELIVERY_CONFIRMED, /* and says that the work is done */
    DELIVERY_REFUSED,   /* surely not delivered, and the same record would be refused again */
    DELIVERY_DOUBT,     /* perhaps delivered: it will be looked for */
    DELIVERY_UNKNOWN,   /* perhaps delivered, and there is no way to find out */
} Delivery;
