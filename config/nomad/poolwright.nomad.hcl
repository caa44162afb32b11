# The daemon as a Nomad job:
#
#   nomad var put nomad/jobs/poolwright NOMAD_ADDR=http://127.0.0.1:4646 NOMAD_TOKEN=…
#   nomad job run -var config=/etc/poolwright/poolwright.properties poolwright.nomad.hcl
#
# Pills, error modes and controls are kept in Nomad's variables. The state folder holds the embedded tasks, the history
# and the key of the workers' credentials; it follows the job through restarts, updates and drains.
# To keep batches even when the node is lost, set tasks.store to a postgres:// URL.

variable "config" {
  description = "The settings file, which every node that may run the daemon needs, with its pools.dir"
  type        = string
}

job "poolwright" {
  group "daemon" {
    ephemeral_disk {
      size    = 2000
      sticky  = true
      migrate = true
    }

    task "daemon" {
      driver = "raw_exec"

      config {
        command = "poolwright"
        args    = ["run", "--config", var.config, "--set", "state.dir=${NOMAD_ALLOC_DIR}/data"]
      }

      # Each item of the job's variable becomes an environment variable, so that no secret stands in the job.
      template {
        destination = "secrets/env"
        env         = true
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/poolwright" }}{{ range .Tuples }}{{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}
        EOT
      }

      # On SIGTERM it stores its state and gives up the lock. Its workers run on.
      kill_signal  = "SIGTERM"
      kill_timeout = "30s"

      resources {
        cpu    = 500
        memory = 512
      }
    }
  }
}
