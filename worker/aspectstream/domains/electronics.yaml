# Reviews of phones, computers and other devices. The examples are written and labelled by a model.
# Order matters: the first 14 cover every category, for prompts that hold only a few.
schema: 1
name: electronics
subject: consumer electronics
categories:
  overall: general liking, recommending, buying again
  battery: battery life and charging
  display: screen and picture
  sound: speakers, microphones and noise
  performance: speed, heat and doing its job
  software: apps, operating system and updates
  connectivity: wireless links, signal and ports
  design: looks, size, weight and materials
  durability: whether it lasts, or breaks and wears out
  usability: setup, controls and comfort in use
  price: cost and value for money
  service: support, warranty, returns and shipping
examples:
  - text: The screen is bright but the battery life is poor.
    opinions:
      - {aspect: screen, opinion: bright, category: display, polarity: positive}
      - {aspect: battery life, opinion: poor, category: battery, polarity: negative}
  - text: I love it and take it everywhere.
    opinions:
      - {opinion: love, category: overall, polarity: positive}
  - text: I bought this for college in August.
    opinions: []
  - text: The speakers are tinny and the app is buggy.
    opinions:
      - {aspect: speakers, opinion: tinny, category: sound, polarity: negative}
      - {aspect: app, opinion: buggy, category: software, polarity: negative}
  - text: Excellent little tablet
    opinions:
      - {aspect: tablet, opinion: Excellent, category: overall, polarity: positive}
  - text: The processor is fast and the design is sleek.
    opinions:
      - {aspect: processor, opinion: fast, category: performance, polarity: positive}
      - {aspect: design, opinion: sleek, category: design, polarity: positive}
  - text: Mine is the model with 256 GB.
    opinions: []
  - text: Tech support never called me back.
    opinions:
      - {aspect: Tech support, category: service, polarity: negative}
  - text: Setup was easy, but the wifi is unreliable.
    opinions:
      - {aspect: Setup, opinion: easy, category: usability, polarity: positive}
      - {aspect: wifi, opinion: unreliable, category: connectivity, polarity: negative}
  - text: It died after three weeks.
    opinions:
      - {opinion: died, category: durability, polarity: negative}
  - text: The bass is just okay.
    opinions:
      - {aspect: bass, opinion: okay, category: sound, polarity: neutral}
  - text: There is a cable in the box.
    opinions: []
  - text: I would not recommend it to a friend.
    opinions:
      - {opinion: not recommend, category: overall, polarity: negative}
  - text: The price is fair and charging is quick.
    opinions:
      - {aspect: price, opinion: fair, category: price, polarity: positive}
      - {aspect: charging, opinion: quick, category: battery, polarity: positive}
  - text: bluetooth keeps dropping and the mic is muffled
    opinions:
      - {aspect: bluetooth, opinion: keeps dropping, category: connectivity, polarity: negative}
      - {aspect: mic, opinion: muffled, category: sound, polarity: negative}
  - text: Just ordered a second one for my wife!
    opinions:
      - {category: overall, polarity: positive}
  - text: I mostly use it for email and spreadsheets.
    opinions: []
  - text: The keyboard is comfortable for long days of typing.
    opinions:
      - {aspect: keyboard, opinion: comfortable, category: usability, polarity: positive}
  - text: Way too expensive
    opinions:
      - {opinion: too expensive, category: price, polarity: negative}
  - text: Vivid colors and smooth menus on this TV.
    opinions:
      - {aspect: colors, opinion: Vivid, category: display, polarity: positive}
      - {aspect: menus, opinion: smooth, category: software, polarity: positive}
  - text: How thoughtful of the update to erase all my settings.
    opinions:
      - {aspect: update, category: software, polarity: negative}
  - text: My last phone was from another brand.
    opinions: []
  - text: The battery gets me through three days on one charge.
    opinions:
      - {aspect: battery, category: battery, polarity: positive}
  - text: The hinge cracked, and the warranty was useless.
    opinions:
      - {aspect: hinge, opinion: cracked, category: durability, polarity: negative}
      - {aspect: warranty, opinion: useless, category: service, polarity: negative}
  - text: It's lighter than my old one.
    opinions:
      - {opinion: lighter, category: design, polarity: positive}
  - text: Boot time is about average.
    opinions:
      - {aspect: Boot time, opinion: average, category: performance, polarity: neutral}
  - text: Six month update
    opinions: []
  - text: The camera is superb, although the phone overheats during video calls.
    opinions:
      - {aspect: camera, opinion: superb, category: performance, polarity: positive}
      - {aspect: phone, opinion: overheats, category: performance, polarity: negative}
  - text: Very pleased with this soundbar.
    opinions:
      - {aspect: soundbar, opinion: pleased, category: overall, polarity: positive}
  - text: The monitor isn't bright enough for a sunny room.
    opinions:
      - {aspect: monitor, opinion: isn't bright enough, category: display, polarity: negative}
  - text: fast and afordable
    opinions:
      - {opinion: fast, category: performance, polarity: positive}
      - {opinion: afordable, category: price, polarity: positive}
  - text: Hold the side button for five seconds to pair it.
    opinions: []
  - text: The printer is slower than the one it replaced.
    opinions:
      - {aspect: printer, opinion: slower, category: performance, polarity: negative}
  - text: Strong signal upstairs and plenty of ports.
    opinions:
      - {aspect: signal, opinion: Strong, category: connectivity, polarity: positive}
      - {aspect: ports, opinion: plenty, category: connectivity, polarity: positive}
  - text: Back to the store it goes.
    opinions:
      - {category: overall, polarity: negative}
  - text: The watch has survived two years of building sites.
    opinions:
      - {aspect: watch, opinion: survived, category: durability, polarity: positive}
  - text: The router sits on a shelf in our hallway.
    opinions: []
  - text: The charger is bulky and the fan is too loud.
    opinions:
      - {aspect: charger, opinion: bulky, category: design, polarity: negative}
      - {aspect: fan, opinion: too loud, category: sound, polarity: negative}
  - text: They were helpful and sent a new unit the same day.
    opinions:
      - {opinion: helpful, category: service, polarity: positive}
  - text: It takes nine taps to change the alarm.
    opinions:
      - {aspect: alarm, category: usability, polarity: negative}
  - text: Nothing special, nothing terrible
    opinions:
      - {opinion: "Nothing special, nothing terrible", category: overall, polarity: neutral}
  - text: These headphones sound fantastic.
    opinions:
      - {aspect: headphones, opinion: fantastic, category: sound, polarity: positive}
  - text: I have not tried it with a console yet.
    opinions: []
  - text: Gorgeous display, but the trackpad is awkward and there is too much bloatware.
    opinions:
      - {aspect: display, opinion: Gorgeous, category: display, polarity: positive}
      - {aspect: trackpad, opinion: awkward, category: usability, polarity: negative}
      - {aspect: bloatware, opinion: too much, category: software, polarity: negative}
  - text: Total junk.
    opinions:
      - {opinion: junk, category: overall, polarity: negative}
  - text: The power bank won't hold a charge.
    opinions:
      - {aspect: power bank, opinion: won't hold a charge, category: battery, polarity: negative}
  - text: This e-reader is worth every penny.
    opinions:
      - {aspect: e-reader, opinion: worth every penny, category: price, polarity: positive}
  - text: does this come with a uk plug
    opinions: []
  - text: It looks cheap, yet the firmware is stable.
    opinions:
      - {opinion: looks cheap, category: design, polarity: negative}
      - {aspect: firmware, opinion: stable, category: software, polarity: positive}
  - text: Games don't lag, even on high settings.
    opinions:
      - {aspect: Games, opinion: don't lag, category: performance, polarity: positive}
