// How our own worker leaves a failed task in RabbitMQ, where the queue source finds it.

/** A task that has failed for good is moved here. */
export const parkingQueueOf = (queue: string): string => `${queue}.failed`;

/** Says why it was given up. */
export const ERROR_HEADER = "x-poolwright-error";
