CREATE TABLE poolwright_batches (
    batch text NOT NULL,
    record text NOT NULL
);
CREATE TABLE poolwright_effects (
    batch text NOT NULL,
    name bytea NOT NULL,
    claim text NOT NULL,
    attempt text NOT NULL,
    at_ms bigint NOT NULL,
    finished integer NOT NULL
);
CREATE TABLE poolwright_errors (
    batch text NOT NULL,
    number bigint NOT NULL,
    attempt integer NOT NULL,
    at_ms bigint NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE poolwright_lease (
    id integer NOT NULL,
    holder text NOT NULL,
    expires timestamp with time zone NOT NULL
);
CREATE TABLE poolwright_master (
    id integer NOT NULL,
    version integer NOT NULL,
    term bigint NOT NULL
);
CREATE TABLE poolwright_payloads (
    batch text NOT NULL,
    number bigint NOT NULL,
    attempt integer NOT NULL,
    at_ms bigint NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE poolwright_results (
    batch text NOT NULL,
    number bigint NOT NULL,
    attempt integer NOT NULL,
    at_ms bigint NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE poolwright_state (
    id integer NOT NULL,
    revision bigint NOT NULL,
    value text NOT NULL,
    damaged text
);
CREATE TABLE poolwright_tasks (
    batch text NOT NULL,
    number bigint NOT NULL,
    record text NOT NULL
);
INSERT INTO poolwright_batches VALUES ('b6bd434e271', '{"name":"finished","source":{"kind":"stored"},"rules":{"deadlineMs":600000,"maxAttempts":1,"speculation":{"thresholdPercent":100,"minTimeMs":10000,"multiplier":2}},"id":"b6bd434e271","pool":"upper","queue":"upper","total":2,"next":3,"done":2,"doneMs":38,"discarded":0,"missedDeadlines":0,"speculated":0,"largestPayloadBytes":2,"largestResultBytes":2,"resultBytes":4,"expiredFailures":0,"createdAtMs":1798287172225,"phase":"accepted","paces":{"0":{"done":2,"totalMs":38,"totalRunning":2}},"watchedMeanMs":19,"endedAtMs":1798287173028}');
INSERT INTO poolwright_batches VALUES ('b6a7ef5adfc', '{"source":{"kind":"published"},"rules":{"deadlineMs":43200000,"maxAttempts":1,"speculation":{"thresholdPercent":100,"minTimeMs":10000,"multiplier":2}},"id":"b6a7ef5adfc","pool":"upper","queue":"upper","total":3,"next":3,"done":1,"doneMs":75,"discarded":0,"missedDeadlines":0,"speculated":0,"largestPayloadBytes":5,"largestResultBytes":6,"resultBytes":6,"expiredFailures":0,"createdAtMs":1798287172210,"phase":"accepted","paces":{"0":{"done":1,"totalMs":75,"totalRunning":1}}}');
INSERT INTO poolwright_batches VALUES ('b94c8dafe59', '{"name":"open","source":{"kind":"stored"},"rules":{"deadlineMs":600000,"maxAttempts":1,"speculation":{"thresholdPercent":100,"minTimeMs":10000,"multiplier":2}},"id":"b94c8dafe59","pool":"upper","queue":"upper","total":2,"next":1,"done":0,"doneMs":0,"discarded":0,"missedDeadlines":0,"speculated":0,"largestPayloadBytes":2,"largestResultBytes":0,"resultBytes":0,"expiredFailures":0,"createdAtMs":1798287174549,"phase":"accepted","paces":{}}');
INSERT INTO poolwright_batches VALUES ('b728b6ba15e', '{"name":"next","source":{"kind":"results","batch":"b94c8dafe59","allAtOnce":false},"rules":{"deadlineMs":600000,"maxAttempts":1,"speculation":{"thresholdPercent":100,"minTimeMs":10000,"multiplier":2}},"id":"b728b6ba15e","pool":"upper","queue":"upper","total":2,"next":1,"done":0,"doneMs":0,"discarded":0,"missedDeadlines":0,"speculated":0,"largestPayloadBytes":0,"largestResultBytes":0,"resultBytes":0,"expiredFailures":0,"createdAtMs":1798287174561,"phase":"accepted","paces":{}}');
INSERT INTO poolwright_errors VALUES ('b6a7ef5adfc', 2, 0, 1798287172931, '\x74686520636f6d6d616e6420657869746564207769746820636f646520310a6e6f20676f6f64');
INSERT INTO poolwright_lease VALUES (1, '5a5725c6-14d0-446e-885c-eebf44441dc0', '2026-12-26 12:13:07.043337+00');
INSERT INTO poolwright_master VALUES (1, 1, 1);
INSERT INTO poolwright_payloads VALUES ('b6a7ef5adfc', 2, 0, 1798287172210, '\x626164');
INSERT INTO poolwright_payloads VALUES ('b6a7ef5adfc', 3, 0, 1798287174538, '\x7468697264');
INSERT INTO poolwright_payloads VALUES ('b94c8dafe59', 1, 0, 1798287174549, '\x630a');
INSERT INTO poolwright_payloads VALUES ('b94c8dafe59', 2, 0, 1798287174549, '\x640a');
INSERT INTO poolwright_results VALUES ('b6a7ef5adfc', 1, 1, 1798287172901, '\x46495253540a');
INSERT INTO poolwright_results VALUES ('b6bd434e271', 1, 1, 1798287172951, '\x410a');
INSERT INTO poolwright_results VALUES ('b6bd434e271', 2, 1, 1798287172971, '\x420a');
INSERT INTO poolwright_state VALUES (1, 8, '{"version":1,"savedAt":{"steadyMs":1798287174531.0757,"wallMs":1798287174531},"paused":false,"killBudgetMs":0.5226170138490267,"pools":[{"name":"manual","estimates":{"busyMs":0,"completions":0,"peak":0},"controls":{"pin":{"workers":0,"untilMs":4070908800000}},"otherWorkers":0},{"name":"upper","estimates":{"busyMs":104.51458513656617,"completions":2.9998209742789705,"startupMs":602.28369140625,"peak":0},"controls":{"paused":true},"otherWorkers":0}],"workers":[],"ended":["upper-xn2zv7rk"]}', NULL);
INSERT INTO poolwright_tasks VALUES ('b6a7ef5adfc', 2, '{"number":2,"state":"failed","sinceMs":1798287172931,"started":1,"used":1,"attempts":[],"lastDeadlineAtMs":1798330372902}');
ALTER TABLE ONLY poolwright_batches
    ADD CONSTRAINT poolwright_batches_pkey PRIMARY KEY (batch);
ALTER TABLE ONLY poolwright_effects
    ADD CONSTRAINT poolwright_effects_pkey PRIMARY KEY (batch, name);
ALTER TABLE ONLY poolwright_errors
    ADD CONSTRAINT poolwright_errors_pkey PRIMARY KEY (batch, number);
ALTER TABLE ONLY poolwright_lease
    ADD CONSTRAINT poolwright_lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY poolwright_master
    ADD CONSTRAINT poolwright_master_pkey PRIMARY KEY (id);
ALTER TABLE ONLY poolwright_payloads
    ADD CONSTRAINT poolwright_payloads_pkey PRIMARY KEY (batch, number);
ALTER TABLE ONLY poolwright_results
    ADD CONSTRAINT poolwright_results_pkey PRIMARY KEY (batch, number);
ALTER TABLE ONLY poolwright_state
    ADD CONSTRAINT poolwright_state_pkey PRIMARY KEY (id);
ALTER TABLE ONLY poolwright_tasks
    ADD CONSTRAINT poolwright_tasks_pkey PRIMARY KEY (batch, number);
CREATE INDEX poolwright_unfinished_effects ON poolwright_effects USING btree (batch, at_ms) WHERE (finished = 0);
