# The jobs of the Sidekiq tests. Run as a program, it publishes: ruby sidekiq.rb '[{"queue": "q", "class": "Held"}]'
require "sidekiq"

Redis.silence_deprecations = true

# Lasts until the test pushes to the list "release:WORKER", and fails with any text but "ok".
class Held
  include Sidekiq::Worker
  sidekiq_options retry: 0

  def perform(*)
    redis = Redis.new
    # So that this worker takes no further job.
    Sidekiq::CLI.instance.launcher.manager.quiet
    redis.rpush("taken:#{ENV["DYNO"]}", Process.pid)
    _, outcome = redis.blpop("release:#{ENV["DYNO"]}")
    raise outcome unless outcome == "ok"
  end
end

# One task, in the journal that test/e2e/journal.ts reads.
class Journalled
  include Sidekiq::Worker

  def perform(folder, task)
    File.write("#{folder}/journal", "begun #{task}\n", mode: "a")
    sleep 1 unless File.exist?("#{folder}/hurry")
    File.write("#{folder}/journal", "done #{task}\n", mode: "a")
  end
end

if __FILE__ == $PROGRAM_NAME
  JSON.parse(ARGV[0]).each { |job| Sidekiq::Client.push({"args" => [], **job, "class" => Object.const_get(job["class"])}) }
elsif ENV["HEARTBEAT_SECONDS"]
  require "sidekiq/launcher"
  Sidekiq::Launcher.send(:remove_const, :BEAT_PAUSE)
  Sidekiq::Launcher::BEAT_PAUSE = Float(ENV["HEARTBEAT_SECONDS"])
end
