# Experiment 1 of Nortje's thesis, in FBM's commands. It needs the files train and test.
net-spec log 5 5 5 / ih=0.05:0.5 bh=0.05:0.5 ho=x0.05:0.5
model-spec log class
data-spec log 5 1 5 / train . test .
rand-seed log 1
net-gen log fix 0.5
mc-spec log repeat 10 heatbath hybrid 100:10 0.2
net-mc log 1
mc-spec log repeat 10 sample-sigmas heatbath 0.95 hybrid 100:10 0.3 negate
net-mc log 200
net-pred mpa log 101:200
