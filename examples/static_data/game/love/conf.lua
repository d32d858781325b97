function love.conf(config)
  config.window.title = "Regatta"
  config.modules.audio, config.modules.sound, config.modules.joystick = false, false, false
  if os.getenv("HEADLESS") then config.modules.window, config.modules.graphics = false, false end
end
