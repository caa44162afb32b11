# A queue worker as Nomad Autoscaler sizes it. `poolwright worker` stands in for your own consumer.
job "mailer" {
  group "workers" {
    count = 2

    scaling {
      min = 1
      max = 20

      policy {
        check "backlog" {
          source = "prometheus"
          query  = "rabbitmq_queue_messages{queue=\"letters\"}"

          strategy "target-value" {
            target = 10
          }
        }
      }
    }

    task "send" {
      driver      = "raw_exec"
      kill_signal = "SIGTERM"

      config {
        command = "poolwright"
        args    = ["worker", "--", "sleep", "2"]
      }

      env {
        POOLWRIGHT_QUEUE_TYPE = "rabbitmq"
        POOLWRIGHT_QUEUE      = "letters"
        AMQP_URL              = "amqp://guest:guest@127.0.0.1:5672"
      }

      resources {
        cpu    = 500
        memory = 256
      }
    }
  }
}
